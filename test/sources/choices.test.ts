// What is left out, or still on its way, is a doubt in every answer.
import { describe, expect, test } from "vitest";
import { parseChoice } from "../../domain/ingest/choice.js";
import { describeSteps } from "../../domain/ingest/progress.js";
import { startApi } from "../support/api.js";
import { advisory, cve, cveFiles, kev, kevFiles, osvFiles } from "../support/fixtures.js";
import { Lake, mirrorOf } from "../support/lake.js";
import { bom, entry } from "../support/packages.js";
import { scratchFolder, vulnlake, vulnlakeJson } from "../support/processes.js";
import { writeSample } from "../../sources/sample/index.js";

const CVE = "CVE-2024-1000";
const MIRROR = {
  ...cveFiles([cve(CVE)]),
  ...kevFiles([kev(CVE)]),
  ...osvFiles([advisory("GHSA-1")]),
  ...osvFiles([advisory("DSA-1", { affected: [entry("Debian:12", "curl", "0", "2-1")] })], "Debian"),
  ...osvFiles(
    [advisory("CGA-1", { upstream: [CVE], affected: [entry("Chainguard", "tool", "0", "2-r1")] })],
    "Chainguard",
  ),
};
const PURLS = ["pkg:npm/widget@1.0.0", "pkg:deb/debian/curl@1-1?distro=debian-12", "pkg:apk/chainguard/tool@1-r1"];
const choiceOf = (text) => parseChoice(text, (name) => name);

async function answersOf(lake) {
  const api = await startApi(lake, { now: () => Date.parse("2024-06-01T01:00:00Z") });
  const { components, coverage, gate } = (await api.post("/sbom/scan", bom(...PURLS))).body.data;
  const byPurl = PURLS.map((purl) => components.find((component) => component.purl === purl));
  return { api, gate, statuses: byPurl.map(({ status, reason }) => reason ?? status), osv: coverage.sources.osv };
}

test("a first load is published in waves, the most used first, and each says what is on its way", async () => {
  const lake = await Lake.open();
  const waves = [];
  const afterPass = async () => {
    const { api, statuses, osv } = await answersOf(lake);
    const byName = (await api.data("/osv/tool")).status;
    const { status, body } = await api.get(`/cve/${CVE}`);
    waves.push([statuses, osv.state, osv.reason, byName, status === 200 && body.gaps.includes("osv")]);
  };
  await lake.ingest(MIRROR, { wave: 1, afterPass });
  const waiting = (name) => `the ${name} advisories are still being loaded`;
  expect(waves).toEqual([
    [
      ["affected", waiting("Debian"), waiting("Chainguard")],
      "partial",
      "still being loaded: Chainguard, Debian",
      "not_checked",
      true,
    ],
    [["affected", "affected", waiting("Chainguard")], "partial", "still being loaded: Chainguard", "not_checked", true],
    [["affected", "affected", "affected"], "ok", null, "affected", false],
  ]);
});

describe("--ecosystems and --sources", () => {
  test.each([
    ["npm,debian", ["affected", "affected", "the Chainguard advisories are left out by the operator"]],
    ["-Debian", ["affected", "the Debian advisories are left out by the operator", "affected"]],
    ["all", ["affected", "affected", "affected"]],
  ])("%s", async (text, expected) => {
    const lake = await Lake.open();
    await lake.ingest(MIRROR, { ecosystems: choiceOf(text) });
    expect((await answersOf(lake)).statuses).toEqual(expected);
  });

  test("a look-up by name alone is not checked, and a quiet ecosystem is not stale", async () => {
    const lake = await Lake.open();
    await lake.ingest(MIRROR, { ecosystems: choiceOf("npm") });
    const { api } = await answersOf(lake);
    expect((await api.data("/osv/curl")).status).toBe("not_checked");
    expect((await api.get("/v1/vulns/DSA-1")).headers["x-vulnlake-doubts"]).toBe("not_loaded");
    expect((await lake.source("osv", Date.parse("2024-06-20"))).state).toBe("partial");
  });

  test("a source that is left out after it was loaded says so at once", async () => {
    const lake = await Lake.open();
    await lake.ingest(MIRROR);
    await lake.ingest(MIRROR, { sources: ["osv"], leftOut: ["kev"] });
    expect(await lake.source("kev", Date.parse("2024-06-01"))).toMatchObject({
      state: "partial",
      reason: "left out by the operator",
    });
  });

  test("an ecosystem that is taken in later is loaded, and one that is left out later keeps its findings", async () => {
    const lake = await Lake.open();
    await lake.ingest(MIRROR, { ecosystems: choiceOf("npm") });
    await lake.ingest(MIRROR, { ecosystems: choiceOf("-npm") });
    expect((await answersOf(lake)).statuses).toEqual(["affected", "affected", "affected"]);
  });

  test("the command leaves them out, and the status says so", async () => {
    const [mirror, lake] = [scratchFolder(), await Lake.open()];
    await writeSample(mirror);
    const place = ["--data", lake.data, "--mirror", mirror];
    const report = await vulnlakeJson(["ingest", ...place, "--sources", "-nvd,-EPSS", "--ecosystems", "-maven"]);
    expect(report.sources.map(({ source }) => source)).not.toContain("nvd");

    const { dataAsOf } = await lake.source("osv");
    const { stdout } = await vulnlake(["status", "--data", lake.data, "--now", dataAsOf]);
    expect(stdout).toContain("nvd is not loaded: left out by the operator");
    expect(stdout).toContain("osv is partial: left out by the operator: Maven");
  });

  test.each([
    ["--sources", "nvd,ovs", "must be all, or names among"],
    ["--ecosystems", "-Chaingaurd", "such as Chainguard"],
  ])("%s %s is refused", async (flag, value, message) => {
    const { code, stderr } = await vulnlake([
      "ingest",
      "--mirror",
      await mirrorOf(MIRROR),
      "--data",
      scratchFolder(),
      flag,
      value,
    ]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  });
});

describe("progress", () => {
  test.each([
    [[{ what: "Ubuntu", done: 250, total: 1000, seconds: 60 }], "Ubuntu 25% (about 3 min left)"],
    [[{ what: "2024", done: 12_000, total: 0, seconds: 5 }], "2024 12,000"],
    [
      [8, 9].map((index) => ({ what: "observe", done: 5, total: 10, seconds: 5, shard: { index, count: 16 } })),
      "recording 56% (about 40 s left)",
    ],
  ])("%j", (heartbeats, line) => {
    expect(describeSteps(heartbeats, 8)).toEqual([line]);
  });

  test("is on the status page", async () => {
    const api = await startApi(await Lake.open(), {
      jobs: { progress: async () => ["osv: Ubuntu 25% (about 3 min left)"] },
    });
    expect((await api.get("/status", { root: true })).text).toContain("<li>osv: Ubuntu 25% (about 3 min left)</li>");
  });
});
