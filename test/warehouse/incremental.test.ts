import fc from "fast-check";
import { expect, test } from "vitest";
import { channelPackages, epssDay, exploitIndexes, trackerList } from "../../sources/sample/mirror-files.js";
import { contentsOf } from "../support/contents.js";
import {
  advisory,
  cve,
  cveFiles,
  deltaRun,
  ids,
  kev,
  kevFiles,
  nvd,
  nvdFiles,
  osvFiles,
  rejected,
} from "../support/fixtures.js";
import { Lake } from "../support/lake.js";

// Few ids, so that records keep meeting, leaving and coming back.
const IDS = ids(4);
const id = fc.constantFrom(...IDS);
const some = (arbitrary, selector) => fc.uniqueArray(arbitrary, { minLength: 1, maxLength: 3, selector });
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const score = maybe(fc.constantFrom(3.7, 7.5, 9.8));

const cveRecord = fc.oneof(
  fc.tuple(id, fc.record({ score, adp: maybe(fc.record({ score })) })).map((args) => cve(...args)),
  id.map(rejected),
);
const osvRecord = fc
  .tuple(
    fc.constantFrom("GHSA-1", "GHSA-2", "PYSEC-1", IDS[0]),
    fc.record({
      score,
      name: fc.constantFrom("left", "right"),
      aliases: fc.subarray(IDS),
      upstream: maybe(fc.subarray(IDS)),
      withdrawn: maybe(fc.constant("2024-01-01T00:00:00Z")),
    }),
  )
  .map((args) => advisory(...args));

const sourceFiles = fc.oneof(
  fc
    .tuple(
      some(cveRecord, (record) => record.cveMetadata.cveId),
      maybe(id),
      fc.subarray(IDS),
    )
    .map(([records, broken, announced]) => ({
      ...cveFiles([cve("CVE-2020-9999"), ...records], broken ? { [`cves/2024/1xxx/${broken}.json`]: "{" } : {}),
      "cvelist/deltaLog.json": JSON.stringify([deltaRun("2024-01-01T00:00:00Z", announced)]),
    })),
  some(
    fc.tuple(id, fc.record({ score })).map((args) => nvd(...args)),
    (record) => record.id,
  ).map((records) => nvdFiles(records)),
  fc
    .tuple(
      some(osvRecord, (record) => record.id),
      fc.constantFrom("npm", "PyPI"),
    )
    .map((args) => osvFiles(...args)),
  some(id, String).map((listed) => kevFiles(listed.map((one) => kev(one)))),
  some(id, String).map((named) =>
    exploitIndexes({ exploitdb: named.map((one, index) => [index + 1, one, "Exploit", "2024-01-01"]) }),
  ),
  some(id, String).map((named) =>
    trackerList(named.map((one, index) => [index + 1, `widget: ${one}`, index ? "open" : "closed", "2024-01-01"])),
  ),
  fc
    .tuple(fc.constantFrom("1.0", "2.0"), fc.constantFrom("https://example.com", "https://example.org"))
    .map((entry) => channelPackages("nixos-unstable", "a".repeat(40), [["widget", ...entry]])),
  fc.tuple(fc.constantFrom("2024-01-01", "2024-01-02"), some(id, String)).map(([date, scored]) =>
    epssDay(
      date,
      scored.map((one) => [one, 0.5, 0.5]),
    ),
  ),
);

const step = fc.record({
  files: fc.array(sourceFiles, { minLength: 1, maxLength: 3 }).map((all) => Object.assign({}, ...all)),
  shards: fc.constantFrom(1, 2),
  compactAt: maybe(fc.constantFrom(2, 3)),
});

test("any sequence of publishes and compactions equals a rebuild", { timeout: 600_000 }, async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 3, maxLength: 8, size: "max" }), async (steps) => {
      const lake = await Lake.open();
      for (const [index, { files, shards, compactAt }] of steps.entries()) {
        // Three weeks apart, so that the audit spans several monthly buckets.
        const asOf = new Date(Date.UTC(2024, 0, 1 + 21 * index)).toISOString();
        expect((await lake.ingest(files, { shards, asOf, allowShrink: true })).errors).toEqual([]);
        await lake.followUp({ time: asOf, recompute: false });
        if (compactAt) await lake.compact(compactAt);
      }
      const incremental = await contentsOf(lake);
      expect((await lake.rebuild(2)).snapshots).toBe(0);
      await lake.followUp({ recompute: false });
      expect(await contentsOf(lake)).toEqual(incremental);

      // The log has no gaps, and replaying it gives today's severities and KEV set.
      const log = await lake.sql("SELECT seq, kind, id, severity FROM changes ORDER BY seq");
      expect(log.map(({ seq }) => seq)).toEqual(log.map((_, index) => index + 1));
      const last = (pattern) =>
        new Map(log.filter(({ kind }) => pattern.test(kind)).map((change) => [change.id, change]));
      for (const row of await lake.sql("SELECT id, severity FROM cves"))
        expect(last(/^cve_/).get(row.id)?.severity ?? "unknown").toBe(row.severity);
      const listed = [...last(/^kev_/).values()].filter(({ kind }) => kind === "kev_added").map((change) => change.id);
      expect(listed.sort()).toEqual(await lake.column("SELECT cve_id FROM kev ORDER BY 1"));
    }),
    { seed: 4, numRuns: 12, endOnFailure: true },
  );
});
