import { expect, test } from "vitest";

import { SCHEMA } from "../../features/schema.js";
import { planCompaction } from "../../warehouse/publish/plan-compaction.js";
import { advisory, cve, cveFiles, epssDay, ids, kev, kevFiles, osvFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";

const [ID, OTHER] = ids(2);

test("a new stamp or EPSS day is observed, and makes no snapshot", async () => {
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve(ID)]));
  const files = {
    ...cveFiles([cve(ID, { updated: "2024-07-01T00:00:00Z" })]),
    ...epssDay("2024-07-01", [[ID, 0.9, 0.9]]),
  };
  expect(await lake.ingest(files)).toMatchObject({ changed: { cvelist: 1, epss: 1 }, snapshots: 0 });
});

test("a change is seen although the upstream's date stands still", async () => {
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve(ID, { score: 5.3 })]));
  expect((await lake.ingest(cveFiles([cve(ID, { score: 7.5 })]))).snapshots).toBe(1);
});

test("work follows the change, not the store", async () => {
  const lake = await Lake.open();
  const records = ids(200).map((id) => cve(id));
  await lake.ingest(cveFiles(records));
  await lake.ingest(cveFiles([cve(ID, { score: 9.8 }), ...records.slice(1)]));
  const written = Object.values((await lake.manifest()).datasets).flatMap(({ segments }) =>
    segments.filter(({ layer, key }) => layer === 2 && !key.includes("search")),
  );
  expect(Math.max(...written.map(({ rows }) => rows))).toBe(2);
});

test("an advisory that moves to another CVE leaves the first", async () => {
  const lake = await Lake.open();
  await lake.ingest(osvFiles([advisory("GHSA-1", { aliases: [ID], score: 9.8 })]));
  await lake.ingest(osvFiles([advisory("GHSA-1", { aliases: [OTHER], score: 9.8 })]));
  expect([
    await lake.cve(ID),
    await lake.column("SELECT id FROM cves"),
    await lake.column("SELECT cve_id FROM cve_scores"),
  ]).toEqual([null, [OTHER], [OTHER]]);
});

test("the log says what each generation changed", async () => {
  const lake = await Lake.open();
  await lake.ingest({ ...cveFiles([cve(ID, { score: 5.3 })]), ...osvFiles([advisory("GHSA-1")]) });
  await lake.ingest({
    ...cveFiles([cve(ID, { score: 9.8 })]),
    ...kevFiles([kev(ID)]),
    ...osvFiles([advisory("GHSA-1", { withdrawn: "2024-06-02T00:00:00Z" })]),
  });
  expect(await lake.column("SELECT generation || ' ' || kind FROM changes ORDER BY seq")).toEqual([
    ...["1 advisory_added", "1 cve_added", "1 cve_published"],
    ...["2 advisory_withdrawn", "2 cve_rescored", "2 kev_added", "2 cve_updated"],
  ]);
});

test("backfilled snapshots go to their month, oldest first, and time never runs backwards", async () => {
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve(ID, { score: 3.7 })]), { asOf: "2024-07-15T12:00:00.000Z" });
  await expect(lake.ingest(cveFiles([cve(ID)]), { asOf: "2024-07-01T00:00:00.000Z" })).rejects.toThrow(
    "before the store's newest observation, 2024-07-15",
  );
  await lake.ingest(cveFiles([cve(ID, { score: 9.8 })]), { now: "2020-01-01T00:00:00.000Z" });
  expect(await lake.sql("SELECT observed_at, backfilled FROM cve_audit_2024_07 ORDER BY generation")).toEqual([
    { observed_at: "2024-07-15T12:00:00.000Z", backfilled: true },
    { observed_at: "2024-07-15T12:00:00.000Z", backfilled: false },
  ]);
});

test("files staged over a day ago are refused", async () => {
  const lake = await Lake.open();
  const batch = await lake.stage(cveFiles([cve(ID)]));
  batch.sources[0].parts[0].read.stagedAt = "2024-01-01T00:00:00.000Z";
  await expect(lake.publish(batch)).rejects.toThrow("more than 24 hours ago");
});

test("a read that another ingest overtook is left out", async () => {
  const lake = await Lake.open();
  const late = await lake.stage(cveFiles([cve(ID, { score: 3.7 })]));
  await lake.ingest(cveFiles([cve(ID, { score: 9.8 })]));
  expect([(await lake.publish(late)).overtaken, (await lake.cve(ID)).canonical.cvssScore]).toEqual([
    ["cvelist/baseline"],
    9.8,
  ]);
});

test("upstream text stays text in the tables", async () => {
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve(ID, { description: `'); DROP VIEW cves; --\n\0"half \ud83d` })]));
  expect(await lake.column("SELECT description FROM cves")).toEqual([`'); DROP VIEW cves; --\n\0"half \ufffd`]);
});

test("compaction merges the small deltas and leaves a large base alone", () => {
  const sizes = [1_000_000, 10, 10, 10, 10, 10];
  const manifestOf = async (count) => {
    const lake = await Lake.open();
    await lake.ingest(cveFiles([cve(ID)]));
    const manifest = await lake.manifest();
    manifest.datasets.documents.segments = sizes
      .slice(0, count)
      .map((bytes, layer) => ({ key: String(layer), bytes, layer }));
    return planCompaction(SCHEMA, manifest).map(({ segments, isBase }) => [
      segments.map(({ key }) => key).join(),
      isBase,
    ]);
  };
  return expect(Promise.all([5, 6].map(manifestOf))).resolves.toEqual([[], [["1,2,3,4,5", false]]]);
});
