// Upgrade advice that is safe to follow.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startApi } from "../support/api.js";
import { advisory, cve, cveFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { bom, entry, filesByEcosystem } from "../support/packages.js";
import { vulnlake } from "../support/processes.js";

const FLAW = "CVE-2024-4001";
const maven = (id, name, ranges, fields = {}) =>
  advisory(id, { affected: ranges.map(([from, fixed]) => entry("Maven", name, from, fixed)), ...fields });
const lake = await Lake.open();
await lake.ingest({
  ...cveFiles([cve(FLAW)]),
  ...filesByEcosystem([
    maven("GHSA-first", "org.acme.log:logger", [["0", "2.15.0"]], { aliases: [FLAW] }),
    maven("GHSA-second", "org.acme.log:logger", [["2.15.0", "2.17.1"]]),
    maven("GHSA-core", "org.acme.trace:core", [["0", "1.3.15"]]),
    maven("GHSA-classic", "org.acme.trace:classic", [
      ["0", "1.2.13"],
      ["1.3.0", "1.3.12"],
    ]),
    advisory("GHSA-pack", { ecosystem: "RubyGems", name: "actionpack", fixed: "7.0.8.7" }),
    advisory("GHSA-support", { ecosystem: "RubyGems", name: "activesupport", fixed: "7.0.4.1" }),
    advisory("GHSA-view", { name: "@acme/core", fixed: "10.2.5" }),
    maven("GHSA-amended", "org.acme.path:path", [
      ["0", "1.20.11"],
      ["1.20.11", "1.20.12"],
    ]),
    maven("GHSA-http", "org.acme.web:http", [["0", "12.0.12"]]),
    maven("GHSA-legacy", "org.acme.web:legacy", [["0", "9.4.56"]]),
    maven("GHSA-flavour", "org.acme.collect:collect", [["0", "32.0.0-android"]]),
  ]),
});
const LOGGER = "pkg:maven/org.acme.log/logger@2.14.1";

describe("beside a fix, the lowest version that is clear of every known advisory", () => {
  const both = { fixedIn: "2.15.0", lowestClearVersion: "2.17.1" };
  const bothInText = /2\.15\.0[^]*2\.17\.1/;

  test.each([
    [`/purl/${LOGGER}`, "findings"],
    ["/osv/org.acme.log:logger?ecosystem=Maven&version=2.14.1", "vulnerabilities"],
    ["/vulns/logger?version=2.14.1", "matches"],
  ])("is given by GET %s", async (path, list) => {
    const api = await startApi(lake);
    expect((await api.data(path))[list]).toMatchObject([both]);
  });

  test("is given by the dossier", async () => {
    const api = await startApi(lake);
    expect((await api.data(`/cve/${FLAW}/dossier`)).canonical.affectedPackages[0]).toMatchObject({
      fixedVersions: ["2.15.0"],
      lowestClearVersions: ["2.17.1"],
    });
  });

  test.each([
    [`/cve/${FLAW}`, bothInText],
    ["/package/org.acme.log:logger?ecosystem=Maven&version=2.14.1", /upgrade to 2\.17\.1[^]*2\.15\.0/],
  ])("is shown on the page %s", async (path, expected) => {
    const api = await startApi(lake);
    expect((await api.get(path, { root: true })).text).toMatch(expected);
  });

  const file = join(lake.data, "app.json");
  writeFileSync(file, JSON.stringify(bom(LOGGER)));
  const printed = async (...args) => (await vulnlake([...args, "--data", lake.data])).stdout;

  test("is printed by scan", async () => {
    expect(await printed("scan", file)).toContain("upgrade to 2.17.1");
    expect(await printed("scan", file, "--details")).toMatch(bothInText);
  });

  test("is printed by show", async () => {
    expect(await printed("show", FLAW)).toMatch(bothInText);
  });

  test("is printed by watch exposure", async () => {
    await printed("watch", "add", file);
    expect(await printed("watch", "exposure", FLAW)).toMatch(bothInText);
  });
});

test.each([
  [
    "a release train on one line",
    ["maven/org.acme.trace/core@1.2.3", "maven/org.acme.trace/classic@1.2.4", "maven/org.acme.trace/access@1.2.3"],
    ["1.3.15", "1.3.15", "1.3.15"],
  ],
  [
    "a scope's packages of one version together",
    ["npm/%40acme/core@9.1.0", "npm/%40acme/common@9.1.0", "npm/%40acme/icons@9.1.4"],
    ["10.2.5", "10.2.5", null],
  ],
  [
    "Rails at one version",
    ["gem/actionpack@6.0.0", "gem/activesupport@6.0.0", "gem/rails@6.0.0"],
    ["7.0.8.7", "7.0.8.7", "7.0.8.7"],
  ],
  [
    "a train below a major version that a member is not known to have",
    ["maven/org.acme.web/http@9.4.18", "maven/org.acme.web/legacy@9.4.18"],
    [null, "9.4.56"],
  ],
  ["a flavour", ["maven/org.acme.collect/collect@30.1-jre"], ["32.0.0-jre"]],
])("a plan keeps %s", async (_, names, targets) => {
  const purls = names.map((name) => `pkg:${name}`);
  const { packages } = (await (await startApi(lake)).post("/remediation/plan", { sbom: bom(...purls) })).body.data;
  expect(purls.map((purl) => packages.find((planned) => planned.purl === purl).target)).toEqual(targets);
});

test("a fix that its own record calls affected gives way to the next", async () => {
  const { findings } = await (await startApi(lake)).data("/purl/pkg:maven/org.acme.path/path@1.0");
  expect(findings).toMatchObject([{ fixedIn: "1.20.12" }]);
});
