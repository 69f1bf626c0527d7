import { counted, mebibytes } from "../../domain/common/text.js";
import { damageToProjects } from "../../features/projects/clean-up.js";
import { openStore } from "../../features/schema.js";
import { verifyStore } from "../../warehouse/transfer/verify.js";
import { storeSettings } from "../settings/wiring.js";
import { progress, say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

export const run: Run = async (settings) => {
  const store = await openStore(storeSettings(settings));
  const result = await verifyStore(store, (done, total = 0) => progress(`Checked ${done} of ${total} files`));
  result.problems.push(...(await damageToProjects(store.bucket)).map((message) => ({ permanent: true, message })));
  const { generation, files, bytes, records, mended, problems } = result;
  const sound = problems.length === 0;
  const advice = problems.some(({ permanent }) => permanent)
    ? "Permanent data is affected: restore those files from a back-up."
    : 'Only derived data is affected: "vulnlake rebuild" repairs it.';
  if (settings.format === "json") sayJson({ sound, ...result });
  else {
    say(
      ...problems.slice(0, 100).map(({ message }) => `Damaged: ${message}`),
      ...(mended > 0 ? [`Fetched ${counted(mended, "corrupt file")} of the local cache again.`] : []),
      sound
        ? `Generation ${generation} is sound: ${counted(files, "file")} (${mebibytes(bytes)}) and ${counted(records, "record version")} match their hashes.`
        : `Generation ${generation} has ${counted(problems.length, "problem")}. ${advice}`,
    );
  }
  return sound ? 0 : 1;
};
