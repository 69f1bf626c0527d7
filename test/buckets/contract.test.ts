// One suite for both kinds of bucket.
import { randomBytes } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { listGenerations, storeName } from "../../buckets/generations/generations.js";
import { filesOf } from "../../buckets/generations/manifest.js";
import { cleanUp } from "../../buckets/maintenance/clean-up.js";
import { PrivateDocument } from "../../buckets/private/document.js";
import { generationKey } from "../../buckets/storage/keys.js";
import { HOUR } from "../../domain/common/time.js";
import { GenerationWatcher } from "../../warehouse/generations/watcher.js";
import { verifyStore } from "../../warehouse/transfer/verify.js";
import { contentsOf } from "../support/contents.js";
import { cve, cveFiles, epssDay, kev, kevFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { HAS_MINIO, startMinio } from "../support/minio.js";
import { scratchFolder } from "../support/processes.js";
import { listenForTest } from "../support/upstream.js";

const ID = "CVE-2024-1000";
const bytes = (text) => Buffer.from(text);
const verify = (lake) => verifyStore(lake.store, () => undefined);
const quiet = { swapped() {}, failed() {} };

let minio;
beforeAll(async () => void (minio = HAS_MINIO && (await startMinio())));
afterAll(() => minio && minio.stop());

for (const [kind, available, place] of [
  // The folder's name holds what SQL and file patterns would read as syntax.
  [
    "a directory",
    true,
    () => ({ bucket: join(scratchFolder(), "it's [a]=b*"), cache: join(scratchFolder(), "it's [a]=b*") }),
  ],
  ["S3 (MinIO)", HAS_MINIO, () => ({ bucket: minio.newBucket(), s3Endpoint: minio.endpoint })],
]) {
  describe.skipIf(!available)(kind, () => {
    const openBucket = async () => (await Lake.open(place())).store.bucket;

    test("reads back what was written, and null for what was not", async () => {
      const bucket = await openBucket();
      await bucket.write("a/b", bytes("one"));
      await bucket.write("a/b", bytes("two"));
      await bucket.write("empty", bytes(""));
      expect([String(await bucket.read("a/b")), String(await bucket.read("empty"))]).toEqual(["two", ""]);
      expect([
        await bucket.read("a/c"),
        await bucket.stream("a/c"),
        await bucket.download("a/c", join(scratchFolder(), "c")),
      ]).toEqual([null, null, null]);
    });

    test("gives a contested key to exactly one creator", async () => {
      const bucket = await openBucket();
      for (const key of ["race/1", "race/2", "race/3"]) {
        const won = await Promise.all(
          Array.from({ length: 12 }, (_, writer) => bucket.create(key, bytes(String(writer)))),
        );
        expect([won.filter(Boolean).length, String(await bucket.read(key))]).toEqual([1, String(won.indexOf(true))]);
      }
    });

    test("moves a large file both ways", async () => {
      const [bucket, content, path] = [await openBucket(), randomBytes(3 << 20), join(scratchFolder(), "file")];
      writeFileSync(path, content);
      await bucket.upload("data/file", path);
      rmSync(path);
      expect(readFileSync(await bucket.download("data/file", join(scratchFolder(), "x/y"))).equals(content)).toBe(true);
      expect((await buffer(await bucket.stream("data/file"))).equals(content)).toBe(true);
    });

    test("lists one prefix in order, and removes twice without complaint", async () => {
      const bucket = await openBucket();
      for (const key of ["p/2", "p/sub/3", "p/1", "pp/4"]) await bucket.write(key, bytes(key));
      await bucket.remove("p/2");
      await bucket.remove("p/2");
      expect((await bucket.list("p/")).map(({ key, bytes }) => [key, bytes])).toEqual([
        ["p/1", 3],
        ["p/sub/3", 7],
      ]);
      expect(await bucket.list("none/")).toEqual([]);
    });

    test("refuses a key that would leave it", async () => {
      await expect(async () => (await openBucket()).read("../outside")).rejects.toThrow("Not an object key");
    });

    test("agrees on one name for the store", async () => {
      const bucket = await openBucket();
      expect(new Set(await Promise.all([1, 2, 3].map(() => storeName(bucket)))).size).toBe(1);
    });

    test("a machine with an empty cache sees what another published", async () => {
      const settings = place();
      const [writer, reader] = [await Lake.open(settings), await Lake.open({ ...settings, cache: scratchFolder() })];
      await writer.ingest({ ...cveFiles([cve(ID, { score: 7.5 })]), ...epssDay("2024-06-01", [[ID, 0.1, 0.2]]) });
      await reader.ingest(cveFiles([cve(ID, { score: 9.8 })]));
      expect(await writer.sql("SELECT cvss_score, epss FROM cves JOIN epss_latest ON id = cve_id")).toEqual([
        { cvss_score: 9.8, epss: 0.1 },
      ]);
      expect(await contentsOf(reader)).toEqual(await contentsOf(writer));
    });

    test("a publisher that loses the race derives again from the winner, and a retry does nothing", async () => {
      const lake = await Lake.open(place());
      const slow = await lake.stage(kevFiles([kev(ID)]));
      let commits = 0;
      const beforeCommit = async () => void (commits++ === 0 && (await lake.ingest(cveFiles([cve(ID)]))));
      const published = await lake.publish(slow, { beforeCommit });
      expect(commits).toBe(2);
      expect([published.generation, (await lake.cve(ID)).canonical.sources]).toEqual([2, ["cve_list_v5", "kev"]]);
      expect([await lake.publish(slow), await listGenerations(lake.store.bucket)]).toEqual([published, [1, 2]]);
    });

    test.each([
      ["lags", "1"],
      ["is garbage", "x"],
      ["points nowhere", "99"],
    ])("finds the newest generation when the hint %s", async (_, hint) => {
      const lake = await Lake.open(place());
      for (const score of [3.7, 5.3, 9.8]) await lake.ingest(cveFiles([cve(ID, { score })]));
      await lake.store.bucket.write("latest", bytes(hint));
      expect((await lake.manifest()).generation).toBe(3);
    });

    test("refuses a newer format by name", async () => {
      const lake = await Lake.open(place());
      await lake.store.bucket.write(generationKey(1), bytes('{"format": 99}'));
      await expect(lake.manifest()).rejects.toThrow("The store has format 99, and this release reads");
    });

    test("clean-up keeps a replaced generation for a day and an unnamed file for two", async () => {
      const lake = await Lake.open(place());
      const { bucket } = lake.store;
      for (const score of [3.7, 9.8]) await lake.ingest(cveFiles([cve(ID, { score })]));
      await lake.compact();
      const before = await contentsOf(lake);
      const after = (hours) => cleanUp(lake.store, Date.now() + hours * HOUR);
      expect([await after(23), await after(25)]).toMatchObject([
        { generations: 0, files: 0 },
        { generations: 2, files: 0 },
      ]);
      await after(49);
      const named = filesOf(await lake.manifest())
        .map(({ key }) => key)
        .sort();
      expect([...(await bucket.list("data/")), ...(await bucket.list("staging/"))].map(({ key }) => key)).toEqual(
        named,
      );
      expect((await lake.store.cache.list("data/")).filter(({ key }) => !named.includes(key))).toEqual([]);
      expect([await contentsOf(lake), (await verify(lake)).problems]).toEqual([before, []]);
    });

    test("verify tells derived damage, which a rebuild repairs, from permanent damage", async () => {
      const lake = await Lake.open(place());
      await lake.ingest(cveFiles([cve(ID)]));
      const before = await contentsOf(lake);
      const { datasets, sources } = await lake.manifest();
      const [documents, records] = ["documents", "records"].map((name) => datasets[name].segments[0]);
      await lake.store.bucket.write(documents.key, Buffer.alloc(documents.bytes));
      await lake.store.bucket.remove(sources.cvelist.parts.baseline.inventory.key);
      expect((await verify(lake)).problems.map(({ permanent }) => permanent)).toEqual([false, false]);
      await lake.rebuild();
      expect([await contentsOf(lake), (await verify(lake)).problems]).toEqual([before, []]);
      await lake.store.bucket.remove(records.key);
      expect((await verify(lake)).problems).toEqual([{ permanent: true, message: `${records.key} is missing` }]);
    });

    test("a server keeps its generation when the next cannot be had, and starts from its cache", async () => {
      const settings = place();
      const [lake, replica] = [await Lake.open(settings), await Lake.open({ ...settings, cache: scratchFolder() })];
      await lake.ingest(cveFiles([cve(ID, { score: 3.7 })]));
      const watcher = await GenerationWatcher.start(replica.store, HOUR, quiet);
      await lake.ingest(cveFiles([cve(ID, { score: 9.8 })]));
      await lake.store.bucket.remove((await lake.manifest()).datasets.documents.segments.at(-1).key);
      await watcher.refresh();
      const restarted = await GenerationWatcher.start(replica.store, HOUR, quiet);
      for (const server of [watcher, restarted]) {
        expect([server.manifest.generation, server.lastError]).toEqual([1, expect.stringContaining("is missing")]);
        await server.stop();
      }
    });
  });
}

test.skipIf(!HAS_MINIO)("an S3 bucket that does not exist is not an empty store", async () => {
  const lake = await Lake.open({ bucket: "s3://no-such-bucket", s3Endpoint: minio.endpoint });
  await expect(lake.manifest()).rejects.toThrow(/s3:\/\/no-such-bucket could not be used: .*does not exist/);
});

test.skipIf(!HAS_MINIO)("a write whose reply is lost does not lose to its own first attempt", async () => {
  let lost = 0;
  const relay = await listenForTest((request, response) => {
    const forwarded = httpRequest(
      minio.endpoint + request.url,
      { method: request.method, headers: request.headers },
      (reply) => {
        if (request.method === "PUT" && lost++ === 0) return response.destroy();
        reply.pipe(response.writeHead(reply.statusCode, reply.headers));
      },
    );
    request.pipe(forwarded);
  });
  const { bucket } = (await Lake.open({ bucket: minio.newBucket(), s3Endpoint: relay })).store;
  const counter = new PrivateDocument(bucket, "counter", () => null);
  await counter.update((before) => ({ count: (before?.count ?? 0) + 1 }));
  expect([lost > 1, await counter.read()]).toEqual([true, { count: 1 }]);
});
