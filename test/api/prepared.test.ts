// Look-ups from this machine's prepared files give the same answers as those from the stored ones.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { Preparer } from "../../api/http/prepared/preparer.js";
import { readDocument } from "../../features/cves/stored/read.js";
import { startApi } from "../support/api.js";
import { cve, cveFiles, epssDay, ids, nvd, nvdFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";

const IDS = ids(1200);
const [FIRST, SECOND] = IDS;
const mirror = (score) => ({
  ...cveFiles(IDS.map((id) => cve(id, { score: id === FIRST ? score : 5.3, description: `Über ${id} ✓` }))),
  ...nvdFiles([nvd(SECOND)]),
  ...epssDay("2024-06-01", [[SECOND, 0.5, 0.9]]),
});

async function prepared() {
  const lake = await Lake.open();
  await lake.ingest(mirror(3.7));
  const api = await startApi(lake, { responseCache: false, now: () => 0 });
  const thread = new URL("../../dist/api/http/prepared/thread.js", import.meta.url).href;
  const preparer = new Preparer(
    { store: lake.store, watcher: api.watcher, log: pino({ level: "silent" }) },
    lake.settings,
    thread,
  );
  onTestFinished(() => preparer.close());
  const paths = [`/cve/${FIRST}`, `/cve/${SECOND}`, `/cve/${SECOND}/dossier?include=all`, `/cve/${SECOND}`];
  const answers = (encoding) =>
    Promise.all(paths.map(async (path) => (await api.get(path, { headers: { "accept-encoding": encoding } })).text));
  const before = await answers("identity");
  await preparer.follow();
  const isPrepared = (id) => api.watcher.acquire().use((generation) => "lookupStart" in readDocument(generation, id));
  const folder = join(lake.store.cache.location, "prepared");
  return {
    lake,
    api,
    preparer,
    answers,
    before,
    isPrepared,
    files: () => readdirSync(folder).map((name) => join(folder, name)),
  };
}

test("the answers are the same bytes in every encoding", async () => {
  const { answers, before, isPrepared } = await prepared();
  expect(await isPrepared(FIRST)).toBe(true);
  for (const encoding of ["identity", "gzip", "br"]) expect(await answers(encoding)).toEqual(before);
});

test("a newer generation's record wins over a prepared one, and a compaction replaces the file", async () => {
  const { lake, api, preparer, isPrepared, files } = await prepared();
  const follow = () => api.watcher.refresh().then(() => preparer.follow());
  const score = async () => (await api.data(`/cve/${FIRST}`)).canonical.cvssScore;
  const [old] = files();
  await lake.ingest(mirror(9.8));
  await follow();
  expect([await score(), await isPrepared(FIRST), await isPrepared(SECOND)]).toEqual([9.8, false, true]);
  await lake.compact();
  await follow();
  expect([await score(), await isPrepared(FIRST), files()]).toEqual([9.8, true, [expect.not.stringContaining(old)]]);
});

test("a damaged file is removed, and no request fails", async () => {
  const { answers, before, files } = await prepared();
  const [path] = files();
  writeFileSync(path, readFileSync(path).fill(7, 100, 200), { flag: "r+" });
  expect([await answers("gzip"), files()]).toEqual([before, []]);
});
