import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startApi } from "../support/api.js";
import { advisory, osvFiles, utf16 } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { bom, EXPLOITED, openVex, OTHER, packageLake, POLKIT, REJECTED, WIDGET } from "../support/packages.js";
import { scratchFolder, vulnlake } from "../support/processes.js";
import { listenForTest } from "../support/upstream.js";

const lake = await packageLake();
const folder = scratchFolder();
let files = 0;

function saved(content) {
  const path = join(folder, `${files++}.json`);
  writeFileSync(path, Buffer.isBuffer(content) || typeof content === "string" ? content : JSON.stringify(content));
  return path;
}

const scan = (purls, ...flags) =>
  vulnlake(["scan", saved(bom(...purls)), "--data", lake.data, "--now", "2024-06-10", ...flags]);
const ignoring = (id, fields = {}) => [
  "--ignore-file",
  saved(utf16(JSON.stringify({ ignore: [{ id, reason: "Unused", expires: "2024-06-10", ...fields }] }))),
];
const [CLEAN, MEDIUM, UNSCORED, EVIL, ODD] = [
  "pkg:npm/jquery@9.0.0",
  "pkg:npm/jquery@1.0.0",
  "pkg:npm/unfixed@1.0.0",
  "pkg:npm/evil@1.0.0",
  "pkg:github/a/b@1",
];

test.each([
  [0, "no finding", [CLEAN, ODD], []],
  [1, "any finding", [MEDIUM], []],
  [0, "a finding below the gate", [MEDIUM], ["--fail-on", "high"]],
  [1, "a finding at the gate", [MEDIUM], ["--fail-on", "kev", "--fail-on", "MEDIUM"]],
  [1, "an unscored finding", [UNSCORED], ["--fail-on", "critical"]],
  [0, "an unscored finding that is allowed", [UNSCORED], ["--fail-on", "critical", "--allow-unscored"]],
  [0, "a finding outside KEV", [WIDGET], ["--fail-on", "kev"]],
  [1, "a notice whose CVE is in KEV", [POLKIT], ["--fail-on", "kev"]],
  [1, "an unchecked component, on request", [CLEAN, ODD], ["--fail-on", "not-checked"]],
  [0, "a finding without a fix", [UNSCORED], ["--only-fixed"]],
  [
    1,
    "a malicious package, whatever is allowed",
    [EVIL],
    [
      "--only-fixed",
      "--fail-on",
      "kev",
      ...ignoring("MAL-2024-1"),
      "--vex",
      saved(openVex(["MAL-2024-1", EVIL, "not_affected"])),
    ],
  ],
  [0, "a VEX statement", [WIDGET], ["--vex", saved(openVex([REJECTED, WIDGET, "not_affected"]))]],
  [1, "a VEX statement on one of a notice's CVEs", [POLKIT], ["--vex", saved(openVex([OTHER, POLKIT, "fixed"]))]],
  [0, "an ignored finding on its last day", [WIDGET], ignoring(REJECTED.toLowerCase(), { package: "@scope/widget" })],
  [0, "an entry with spaces around its package", [WIDGET], ignoring(REJECTED, { package: " @scope/widget " })],
  [2, "an ecosystem that is not loaded", [CLEAN, "pkg:cargo/time@0.1.0"], ["--max-age", "9999d"]],
  [1, "an entry that has expired", [WIDGET], ignoring(REJECTED, { expires: "2024-06-09" })],
  [1, "an entry for another package", [WIDGET], ignoring(REJECTED, { package: "jquery" })],
  [1, "an entry for one of a notice's CVEs", [POLKIT], ignoring(EXPLOITED)],
  [2, "an entry without a reason", [CLEAN], ignoring(REJECTED, { reason: "" })],
  [1, "a past date", ["pkg:npm/left@1.0.0"], ["--at", "2024-04-01"]],
  [0, "data that is fresh enough", [CLEAN], ["--max-age", "2w"]],
  [2, "data that is too old", [CLEAN], ["--max-age", "7d"]],
  [2, "nothing that can be checked", [ODD], []],
  [2, "no components", [], []],
  [2, "a mistyped gate", [CLEAN], ["--fail-on", "hihg"]],
  [2, "a missing file", [CLEAN], ["--baseline", "missing.json"]],
])("exits %i for %s", async (code, _, purls, flags) => {
  const result = await scan(purls, ...flags);
  expect(result.code, result.stdout + result.stderr).toBe(code);
  expect(result.stderr).not.toMatch(/\n +at /);
});

test("a baseline excuses what it had, in any version, until that enters KEV", async () => {
  const baseline = [
    "--baseline",
    saved((await scan([MEDIUM, POLKIT], "--at", "2024-04-01", "--format", "json")).stdout),
  ];
  const codes = await Promise.all(
    [["pkg:npm/jquery@2.0.0"], [MEDIUM, WIDGET], [POLKIT]].map(async (purls) => (await scan(purls, ...baseline)).code),
  );
  expect(codes).toEqual([0, 1, 1]);
});

test("a store without KEV cannot pass a KEV gate, and an empty one cannot pass at all", async () => {
  const bare = await Lake.open();
  expect(await scan([CLEAN], "--data", bare.data)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("holds no data"),
  });
  await bare.ingest(osvFiles([advisory("GHSA-1")]));
  expect(await scan([CLEAN], "--data", bare.data, "--fail-on", "kev")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("KEV catalogue"),
  });
});

test("the table shows findings, the plan, what was not checked and the data's age", async () => {
  const { stdout } = await scan([WIDGET, POLKIT, ODD, "pkg:npm/a%1B[2J@x"], "--plan");
  expect(stdout).toMatch(
    /^HIGH +polkit@0.115-11.el8 .*1 in KEV\n[^]*upgrade to 0:0.115-13.el8\n +run +dnf upgrade polkit-libs\n+CRITICAL /,
  );
  expect(stdout).toMatch(
    /@scope\/widget@1.0.0 +2.1.0 \(major\)[^]*pkg:github packages: b@1[^]*npm 9 days old \(stale\)[^]*Failed: 2 findings/,
  );
  expect(stdout).not.toContain("\x1b");
});

test("SARIF and CycloneDX carry the findings, their marks and what was not checked", async () => {
  const output = async (format, ...flags) =>
    JSON.parse(
      (
        await scan(
          [WIDGET, MEDIUM, ODD],
          "--format",
          format,
          ...flags,
          "--vex",
          saved(openVex([REJECTED, WIDGET, "fixed"])),
        )
      ).stdout,
    );
  expect((await output("sarif")).runs[0].results).toMatchObject([{ ruleId: "GHSA-both" }]);
  expect((await output("sarif", "--details")).runs).toMatchObject([
    {
      results: [
        { ruleId: "GHSA-crit", suppressions: [{ kind: "external" }] },
        { ruleId: "GHSA-both", level: "error" },
      ],
      invocations: [
        { toolExecutionNotifications: [{ message: { text: expect.stringContaining("b@1 was not checked") } }] },
      ],
    },
  ]);
  const report = await output("cyclonedx");
  expect(report.vulnerabilities).toMatchObject([
    { id: "GHSA-crit", analysis: { state: "resolved" }, affects: [{ ref: report.components[0]["bom-ref"] }] },
    { id: "GHSA-both" },
  ]);
  // The report is itself an SBOM with VEX in it.
  const again = JSON.parse(
    (await vulnlake(["scan", "-", "--data", lake.data, "--format", "json"], { input: JSON.stringify(report) })).stdout,
  );
  expect([again.summary.findings, again.gate.failing]).toEqual([2, 1]);
});

test("--server gives what the store gives, and anything else that answers is no pass", async () => {
  const { url } = await startApi(lake, { now: () => Date.parse("2024-06-10") });
  const flags = ["--format", "json", "--plan", "--vex", saved(openVex([REJECTED, WIDGET, "fixed"]))];
  const same = ["scan", saved(bom(WIDGET, POLKIT)), "--now", "2024-06-10", ...flags];
  expect(await vulnlake([...same, "--server", url, "--data", folder])).toEqual(
    await vulnlake([...same, "--data", lake.data]),
  );
  const portal = await listenForTest((_, response) => response.end("<html>Sign in</html>"));
  expect(await scan([CLEAN], "--server", portal)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("not Vulnlake's"),
  });
});
