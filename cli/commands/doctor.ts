import { counted } from "../../domain/common/text.js";
import { checkBucket, checkUpstreams } from "../doctor/data.js";
import { checkDisk, checkGit, checkNode, checkSyft, checkTemporal } from "../doctor/machine.js";
import { say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

const STATUS_WIDTH = 9;

/** Exits with 1 if a check fails. A warning does not count. */
export const run: Run = async (settings, _, lifetime) => {
  const pending = [
    checkTemporal(settings, lifetime),
    checkSyft(),
    checkGit(),
    checkDisk(settings),
    checkBucket(settings),
    checkUpstreams(settings),
  ];
  const checks = [checkNode(), ...(await Promise.all(pending)).flat()];
  const failed = checks.filter(({ status }) => status === "failed").length;
  if (settings.format === "json") sayJson({ ok: failed === 0, checks });
  else {
    const width = Math.max(...checks.map(({ name }) => name.length)) + 2;
    for (const { name, status, detail, remedy } of checks) {
      say(status.padEnd(STATUS_WIDTH) + name.padEnd(width) + detail);
      if (remedy) say(" ".repeat(STATUS_WIDTH + width) + remedy);
    }
    say("", failed === 0 ? "Nothing failed." : `${counted(failed, "check")} failed.`);
  }
  return failed === 0 ? 0 : 1;
};
