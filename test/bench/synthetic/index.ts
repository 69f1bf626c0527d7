// Writes a synthetic mirror from a real one. The same seed gives the same bytes.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { brotliDecompressSync, constants, createBrotliCompress, gunzipSync } from "node:zlib";
import { keyHash } from "../../../buckets/pack/format.js";
import { groupBy } from "../../../domain/common/lists.js";
import { DAY, isoDate } from "../../../domain/common/time.js";
import { cvePath } from "../../../sources/cvelist/record.js";
import { writeFiles } from "../../../sources/sample/index.js";
import { epssDay, nvdFeed } from "../../../sources/sample/mirror-files.js";
import { Variety } from "./variety.js";
import { writeZip } from "./zip-writer.js";
import { readRealAdvisories, textsIn, writeAdvisories } from "./advisories.js";

const FULL_SIZE = { cves: 425_000, analysed: 400_000, packages: 140_000 };
export const EPSS_DAYS = 30;
const FIRST_EPSS_DAY = Date.parse("2025-01-01");

const made = (path) => (mkdirSync(dirname(path), { recursive: true }), path);

/** The real ids first, and then new ones, more of them in recent years. */
function universeOf(records, count, variety) {
  const ids = records.slice(0, count).map(({ id }) => id);
  const [taken, next] = [new Set(ids), {}];
  while (ids.length < count) {
    const year = 2002 + Math.floor(24 * (variety.hash("year", ids.length) / 2 ** 32) ** 0.4);
    const id = `CVE-${year}-${(next[year] = (next[year] ?? 999) + 1)}`;
    if (!taken.has(id)) ids.push(id);
  }
  const places = new Map(records.map(({ id }, at) => [id, at]));
  variety.cveFor = (id, copy) => ids[copy * records.length + places.get(id)] ?? ids[variety.hash(id, copy) % count];
  return ids;
}

/** Where the real NVD feeds lack a CVE, another's record takes its id, description and references, as NVD's do. */
function nvdTemplates(from, records, variety) {
  const feeds = readdirSync(join(from, "nvd")).filter((name) => name.endsWith(".gz"));
  const items = feeds.flatMap((name) =>
    JSON.parse(gunzipSync(readFileSync(join(from, "nvd", name)))).vulnerabilities.map(({ cve }) => cve),
  );
  const byId = new Map(items.map((cve) => [cve.id, cve]));
  return records.map(({ id, text }) => {
    const { descriptions = [], references = [] } = JSON.parse(text).containers.cna;
    const own = {
      id,
      descriptions: descriptions.map(({ lang, value }) => ({ lang, value })),
      references: references.map(({ url }) => ({ url })),
    };
    return variety.template(JSON.stringify(byId.get(id) ?? { ...items[variety.hash(id) % items.length], ...own }));
  });
}

async function writeCves(from, to, records, ids, variety) {
  const copyOf = (templates, at) => templates[at % records.length](Math.floor(at / records.length));
  const order = [...ids.keys()].sort((a, b) => (ids[a] < ids[b] ? -1 : 1));
  const [listed, analysed] = [records.map(({ text }) => variety.template(text)), nvdTemplates(from, records, variety)];
  writeZip(
    made(join(to, "cvelist/cves.zip")),
    (function* () {
      for (const at of order) yield [cvePath(ids[at]), copyOf(listed, at)];
    })(),
  );
  const inNvd = order.filter((at) => at < (ids.length * FULL_SIZE.analysed) / FULL_SIZE.cves);
  for (const [year, some] of groupBy(inNvd, (at) => Math.max(2002, ids[at].slice(4, 8))))
    await writeFiles(
      to,
      nvdFeed(
        String(year),
        some.map((at) => ({ cve: JSON.parse(copyOf(analysed, at)) })),
        "2025-01-30T03:00:00-05:00",
      ),
    );
}

/** Most scores are tiny, and one in a hundred moves on a day. */
export function syntheticEpssDay(ids, day) {
  const hash = (...parts) => keyHash(parts.join());
  const rows = ids.map((id) => {
    const share = hash(id, Math.floor((day + (hash(id) % 100)) / 100)) / 2 ** 32;
    return [id, (0.0004 + 0.97 * share ** 40).toFixed(5), Math.min(1, share + day / 1e5).toFixed(5)];
  });
  return epssDay(isoDate(FIRST_EPSS_DAY + day * DAY), rows);
}

/** Every channel has the attributes of the largest real one and copies of them, a third at a version of its own. */
async function writeChannels(from, to, count, variety) {
  const fileOf = (root, channel) => join(root, "pkgset", channel, "packages.json.br");
  const channels = readdirSync(join(from, "pkgset"));
  const [largest] = channels.map((channel) => readFileSync(fileOf(from, channel))).sort((a, b) => b.length - a.length);
  const packages = variety.shuffled(
    Object.entries(JSON.parse(brotliDecompressSync(largest)).packages),
    ([attr]) => attr,
  );
  for (const channel of channels) {
    const text = function* () {
      let batch = '{"version":2,"packages":{';
      for (let at = 0; at < count; at++) {
        const [[attr, entry], copy] = [packages[at % packages.length], Math.floor(at / packages.length)];
        const version =
          variety.hash(attr, channel) % 3 === 0 ? `${entry.version}.${channels.indexOf(channel)}` : entry.version;
        const [pname, homepage] = [entry.pname, entry.meta?.homepage].map((name) =>
          typeof name === "string" && copy > 0 ? `${name}-${copy}` : name,
        );
        batch += `${at > 0 ? "," : ""}${JSON.stringify(copy > 0 ? `${attr}-${copy}` : attr)}:${JSON.stringify({ ...entry, pname, version, meta: { ...entry.meta, homepage } })}`;
        if (batch.length < 1 << 20) continue;
        yield batch;
        batch = "";
      }
      yield `${batch}}}`;
    };
    const compress = createBrotliCompress({ params: { [constants.BROTLI_PARAM_QUALITY]: 6 } });
    writeFileSync(made(fileOf(to, channel)), await buffer(Readable.from(text()).pipe(compress)));
  }
}

/** Does nothing when `folder` is there already. */
export async function writeSyntheticMirror(from, folder, share, seed = 1) {
  if (existsSync(folder)) return folder;
  const [to, variety] = [`${folder}.draft`, new Variety(seed)];
  rmSync(to, { recursive: true, force: true });
  const records = variety.shuffled(
    await textsIn(join(from, "cvelist/cves.zip"), (name) => name.startsWith("CVE-")),
    ({ id }) => id,
  );
  const advisories = await readRealAdvisories([join(from, "osv"), join(from, "../osv-current")]);
  for (const { text } of [records, ...advisories.values()].flat()) variety.learn(text);

  const ids = universeOf(records, FULL_SIZE.cves * share, variety);
  await writeCves(from, to, records, ids, variety);
  writeAdvisories(to, advisories, { cves: ids, share, variety });
  for (let day = 0; day < EPSS_DAYS; day++) await writeFiles(to, syntheticEpssDay(ids.toSorted(), day));
  await writeChannels(from, to, FULL_SIZE.packages * share, variety);
  for (const source of ["kev", "cwe", "exploits", "tracker"])
    cpSync(join(from, source), join(to, source), { recursive: true });
  writeFileSync(join(to, "SYNTHETIC.txt"), `Generated for benchmarks with seed ${seed}. Its records are not real.\n`);
  renameSync(to, folder);
  return folder;
}
