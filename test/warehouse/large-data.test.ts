// The paths that only large data takes: work that is read in batches, lists in pages, and lists of versions left out.
import { expect, test } from "vitest";
import { sum } from "../../domain/common/lists.js";
import { shardsOf } from "../../domain/ingest/shards.js";
import { queryOfName } from "../../domain/matching/ecosystems/query.js";
import { resolveQuery } from "../../features/packages/lookup.js";
import { visitShard, writeShardFile } from "../../warehouse/publish/shard-files.js";
import { kernelRecord } from "../bench/synthetic/large-feeds.js";
import { contentsOf } from "../support/contents.js";
import { advisory, osvFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { entry } from "../support/packages.js";

const range = (count, make) => Array.from({ length: count }, (_, at) => make(at));

const hitsOf = (lake, ecosystem, name, version) =>
  lake.read((generation) => resolveQuery({ generation, now: 0 }, queryOfName(ecosystem, name, version)).hits.length);

test("shards read every item once, in batches, and each key's items in the order of their files", async () => {
  const { store } = await Lake.open();
  const padding = "x".repeat(2000);
  const fileOf = (name) =>
    store.withScratch((scratch) =>
      writeShardFile(
        store,
        scratch,
        range(10_000, (at) => [`key ${at}`, [name, padding]]),
      ),
    );
  const files = [await fileOf("first"), await fileOf("second")];
  const seen = [];
  let batches = 0;
  const visitor = {
    visit: (key, items) => seen.push(`${key}: ${items.map(([, [name], file]) => `${name} ${file}`)}`),
    afterBatch: async () => void batches++,
    progress: () => undefined,
  };
  for (const shard of shardsOf(2)) await visitShard(store, { files, shard }, visitor);
  expect(seen.sort()).toEqual(range(10_000, (at) => `key ${at}: first 0,second 1`).sort());
  expect(batches).toBeGreaterThan(4);
});

test("a long list of advisories grows, changes by one page and shrinks, and always equals a rebuilt one", async () => {
  const lake = await Lake.open();
  const ingest = (naming, fixed = "2.0.0") =>
    lake.ingest(
      osvFiles(
        range(1100, (at) =>
          advisory(`GHSA-${at}`, { name: at < naming ? "widget" : `other${at}`, fixed: at === 0 ? fixed : "2.0.0" }),
        ),
      ),
    );

  for (const naming of [200, 600, 1100, 300, 1100]) {
    await ingest(naming);
    expect(await hitsOf(lake, "npm", "widget", "1.0.0")).toBe(naming);
  }
  await ingest(1100, "0.5.0");
  const written = (await lake.manifest()).datasets.packages.segments.at(-1).rows;
  expect([written, await hitsOf(lake, "npm", "widget", "1.0.0")]).toEqual([2, 1099]);

  await ingest(300);
  const { packages } = (await contentsOf(lake)).packs;
  await lake.rebuild();
  expect((await contentsOf(lake)).packs.packages).toEqual(packages);
});

test("a distribution's list of versions is left out only where its range covers it", async () => {
  const lake = await Lake.open();
  const listing = (id, versions) =>
    advisory(id, { affected: [entry("Debian:12", id, "1.0-1", "2.0-1", { versions })] });
  const records = [
    listing("covered", ["1.0-1", "1.9-3"]),
    listing("above", ["1.5-1", "3.0-1"]),
    listing("below", ["0.9-1", "1.5-1"]),
  ];
  await lake.ingest(osvFiles(records, "Debian"));
  const asked = [
    ["covered", "1.9-3"],
    ["above", "3.0-1"],
    ["below", "0.9-1"],
    ["covered", "2.0-1"],
  ];
  expect(await Promise.all(asked.map((query) => hitsOf(lake, "Debian:12", ...query)))).toEqual([1, 1, 1, 0]);
  expect((await contentsOf(lake)).packs.packages["Debian/covered"]).not.toContain("1.9-3");
});

test("a kernel's record leaves little behind, and the binaries of builds that it does not list find their source", async () => {
  const lake = await Lake.open();
  const [, text] = kernelRecord("CVE-2024-1000", { flavours: 3 });
  await lake.ingest(osvFiles([JSON.parse(text)], "Ubuntu"));
  expect(sum(Object.values((await contentsOf(lake)).packs.packages).map(({ length }) => length))).toBeLessThan(
    text.length / 10,
  );
  expect(await hitsOf(lake, "Ubuntu:22.04:LTS", "linux-modules-5.15.0-12-generic", "5.15.0-12.14")).toBe(1);
});
