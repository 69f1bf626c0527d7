// Help, warnings, completion and the doctor, through the built command.
import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { COMMANDS } from "../../cli/command-list.js";
import { checkNode } from "../../cli/doctor/machine.js";
import { commandName, flagsOf } from "../../cli/help/command-help.js";
import { commandHelp } from "../../cli/help/text.js";
import { GROUPS, SETTINGS } from "../../cli/settings/settings.js";
import { kev, kevFiles } from "../support/fixtures.js";
import { mirrorOf } from "../support/lake.js";
import { scratchFolder, vulnlake } from "../support/processes.js";
import { startUpstream } from "../support/upstream.js";

test.each(COMMANDS)("the help of $usage fits a screen, and its examples use its own flags", (command) => {
  const lines = commandHelp(command, GROUPS).split("\n");
  expect(lines.length).toBeLessThanOrEqual(36);
  const used = command.examples.flatMap((example) => example.match(/(?<= --)[\w-]+/g) ?? []);
  expect(used.filter((flag) => !flagsOf(command, GROUPS).includes(flag))).toEqual([]);
  expect(command.examples.map((example) => example.split(" ")[0])).toContain(commandName(command));
});

test("every flag applies to some command, and every command's flag exists", () => {
  expect(new Set(COMMANDS.flatMap((command) => flagsOf(command, GROUPS)))).toEqual(new Set(Object.keys(SETTINGS)));
});

test("the top level leads with the commands, and a command shows only its own flags", async () => {
  const [top, scan, all] = await Promise.all(
    [["--help"], ["scan", "--help"], ["help", "flags"]].map((args) => vulnlake(args)),
  );
  expect(top.stdout).toMatch(/^Usage: .*\n\nCommands:\n {2}up /);
  expect([scan.stdout.includes("--fail-on"), scan.stdout.includes("--smtp")]).toEqual([true, false]);
  expect(Object.keys(SETTINGS).filter((name) => !all.stdout.includes(`--${name}`))).toEqual([]);
});

test("a flag that does not apply is accepted with a warning", async () => {
  const { code, stderr } = await vulnlake([
    "watch",
    "list",
    "--server",
    "http://127.0.0.1:9",
    "--data",
    scratchFolder(),
  ]);
  expect([code, stderr]).toEqual([0, 'vulnlake: warning: --server does not apply to "watch", and is ignored.\n']);
});

test.each([
  ["sca", ["scan"]],
  ["token re", ["remove"]],
  ["scan --fail", ["--fail-on"]],
  ["scan --smt", []],
  ["--data x scan --fail", ["--fail-on"]],
])("bash completes %s", async (typed, expected) => {
  const { stdout: script } = await vulnlake(["completion", "bash"]);
  const ask = `COMP_WORDS=(vulnlake ${typed}); COMP_CWORD=${typed.split(" ").length}; _vulnlake; echo "\${COMPREPLY[@]}"`;
  expect(execFileSync("bash", ["-c", `${script}\n${ask}`], { encoding: "utf8" }).match(/\S+/g) ?? []).toEqual(expected);
});

describe("doctor", () => {
  async function doctor(flags, env = {}) {
    const { code, stdout } = await vulnlake(["doctor", "--format", "json", ...flags], { env });
    return { code, ...Object.fromEntries(JSON.parse(stdout).checks.map((check) => [check.name, check])) };
  }

  test("passes on an empty store, and asks no upstream when offline", async () => {
    expect(await doctor(["--offline", "--data", scratchFolder()])).toMatchObject({
      code: 0,
      Temporal: { status: "ok" },
      Syft: { status: "ok" },
      Data: { status: "warning" },
      Upstreams: { status: "skipped" },
    });
  });

  test("tells an upstream that answers from one that does not", async () => {
    const upstream = await startUpstream(kevFiles([kev("CVE-2024-1000")]));
    const urls = [
      "--kev-url",
      `${upstream.url}/kev/known_exploited_vulnerabilities.json`,
      "--cwe-url",
      `${upstream.url}/gone`,
    ];
    expect(
      await doctor(["--sources", "kev,cwe", ...urls, "--data", scratchFolder()], { VULNLAKE_OFFLINE: "0" }),
    ).toMatchObject({
      code: 1,
      "Upstream kev": { status: "ok" },
      "Upstream cwe": { status: "failed", remedy: expect.stringContaining("--cwe-url") },
    });
  });

  test("checks a mirror's folder in place of the upstreams", async () => {
    const mirror = await mirrorOf(kevFiles([kev("CVE-2024-1000")]));
    expect(await doctor(["--mirror", mirror, "--data", scratchFolder()])).toMatchObject({ Mirror: { status: "ok" } });
  });

  test("fails on a bucket that cannot be used, and on an old Node", async () => {
    const bucket = await mirrorOf({ "generations/000000000001.json": "broken" });
    expect(await doctor(["--offline", "--data", scratchFolder(), "--bucket", bucket])).toMatchObject({
      code: 1,
      Bucket: { status: "failed" },
    });
    expect([checkNode("20.9.0").status, checkNode("22.0.0").status]).toEqual(["failed", "ok"]);
  });
});
