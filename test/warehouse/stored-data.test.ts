// A wrong clock, an unknown dataset, an upgrade or an export damages nothing and loses nothing.
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { DAY, iso } from "../../domain/common/time.js";
import { channelPackages } from "../../sources/sample/mirror-files.js";
import { startApi } from "../support/api.js";
import { advisory, cve, cveFiles, ids, nvd, nvdFiles, osvFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { bom } from "../support/packages.js";
import { scratchFolder, vulnlakeJson } from "../support/processes.js";

const [A, B] = ids(2);
const CHANNEL = channelPackages("nixos-unstable", "a".repeat(40), [["widget", "1.0", "https://example.com/widget"]]);
const eventsIn = (lake) => lake.column("SELECT kind || ' ' || id FROM changes ORDER BY seq");

test.each([
  ["--now", (ingest, future) => ingest({ now: iso(future) })],
  [
    "the machine's clock",
    async (ingest, future) => {
      onTestFinished(() => void vi.useRealTimers());
      vi.setSystemTime(future);
      await ingest({});
      vi.useRealTimers();
    },
  ],
])("after an ingest with %s in the future, later advisories are dated when they came", async (_, misdate) => {
  const lake = await Lake.open();
  await misdate((options) => lake.ingest(osvFiles([advisory("GHSA-early")]), options), Date.now() + 900 * DAY);
  await lake.ingest(osvFiles([advisory("GHSA-early"), advisory("GHSA-late")]));
  const api = await startApi(lake, { now: () => Date.now() + 2 * DAY });
  const request = { sbom: bom("pkg:npm/widget@1.0.0"), date: iso(Date.now() + DAY) };
  const { basis, components } = (await api.post("/sbom/time-travel", request)).body.data;
  expect([basis, components[0].findings.map(({ id }) => id)]).toEqual(["observed", ["GHSA-early", "GHSA-late"]]);
  expect((await lake.manifest()).observedAt <= iso(Date.now())).toBe(true);
});

test("a rebuild and a compaction keep a dataset that this release does not know", async () => {
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve(A)]));
  await lake.rewriteManifest(({ datasets }) => void (datasets.from_later_release = datasets.records));
  const { from_later_release: unknown } = (await lake.manifest()).datasets;
  await lake.ingest(cveFiles([cve(A), cve(B)]));
  await lake.rebuild();
  await lake.compact();
  expect((await lake.manifest()).datasets.from_later_release).toEqual(unknown);
});

test("a store that a later release derived is not rebuilt downward", async () => {
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve(A)]));
  await lake.rewriteManifest(({ datasets }) => void datasets.facts.version++);
  await expect(lake.rebuild()).rejects.toThrow(/A later release wrote this store's facts/);
});

test("an upgrade raises no event", async () => {
  const lake = await Lake.open();
  await lake.ingest({ ...cveFiles([cve(A)]), ...CHANNEL });
  await lake.followUp({ recompute: false });
  const events = await eventsIn(lake);
  await lake.rewriteManifest(({ datasets }) => void datasets.facts.version--);
  await lake.upgrade();
  await lake.followUp({ recompute: false });
  expect(await eventsIn(lake)).toEqual(events);
});

test("an added source raises events only for the CVEs whose state, score, KEV status or fixes change", async () => {
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve(A, { score: 7.5 }), cve(B)]));
  const earlier = (await eventsIn(lake)).length;
  await lake.ingest({ ...nvdFiles([nvd(A, { cwe: "CWE-79" }), nvd(B, { score: 9.8 })]), ...CHANNEL });
  await lake.followUp({ recompute: false });
  const later = (await eventsIn(lake)).slice(earlier);
  expect([later.filter((event) => event.endsWith(A)), later.includes(`cve_rescored ${B}`)]).toEqual([[], true]);
});

test("overrides hold neither in a store that imports them, nor once they are no longer given", async () => {
  const [exporting, importing] = [await Lake.open(), await Lake.open()];
  const overrides = [{ cve: A, attribute: "widget", status: "dismissed", reason: "Not built here" }];
  const files = { ...cveFiles([cve(A)]), ...CHANNEL };
  const mappedIn = async (lake) => {
    await lake.followUp({ recompute: false });
    return lake.column("SELECT attr FROM pkgset_mappings");
  };
  await exporting.ingest({ ...files, "operator/overrides.json": JSON.stringify({ overrides }) });
  expect(await mappedIn(exporting)).toEqual([]);

  const archive = join(scratchFolder(), "lake.tar");
  await vulnlakeJson(["export", archive, "--data", exporting.data]);
  await vulnlakeJson(["import", archive, "--data", importing.data]);
  expect(await importing.column("SELECT attr FROM pkgset_mappings")).toEqual(["widget"]);

  await exporting.ingest(files);
  expect(await mappedIn(exporting)).toEqual(["widget"]);
});

test("an ecosystem that vanishes from a mirror is an error, until the operator lets it go", async () => {
  const lake = await Lake.open();
  const npm = osvFiles([advisory("GHSA-js")]);
  await lake.ingest({ ...npm, ...osvFiles([advisory("GHSA-py", { ecosystem: "PyPI" })], "PyPI") });
  expect((await lake.ingest(npm)).errors).toEqual([expect.stringContaining("PyPI/all.zip is missing")]);
  expect((await lake.source("osv")).state).not.toBe("ok");
  expect((await lake.ingest(npm, { allowShrink: true })).errors).toEqual([]);
  expect((await (await startApi(lake)).data("/purl/pkg:pypi/widget@1.0")).reasonKind).toBe("not_loaded");
});
