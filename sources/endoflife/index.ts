// When each release of a distribution or a runtime stops getting security fixes.
import { readFile } from "node:fs/promises";
import { sha256 } from "../../domain/common/canonical-json.js";
import { messageOf } from "../../domain/common/errors.js";
import { object, objects } from "../../domain/common/json.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { decodeText } from "../../domain/common/text.js";
import { DAY } from "../../domain/common/time.js";
import type { SupportedProduct } from "../../domain/coverage/end-of-life.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import type { FileVersion } from "../http/download.js";
import { type PartContext, rawRecord, type RawRecord, type Source, type SourceContext } from "../source.js";
import { identifyProduct, newestRelease, productOfApi, productOfSourceFile } from "./record.js";

interface Cursor {
  stamp?: FileVersion;
  /** A hash over a mirror's source files. */
  digest?: string;
}

const FILE = "api-v1-products-full.json";
const PART = "products";

function parseProducts(bytes: Buffer): SupportedProduct[] {
  const { result, total } = object(parseJsonFile(FILE, bytes));
  if (!Array.isArray(result)) throw new BadDownload(`${FILE} has no "result" list`);
  if (typeof total === "number" && total > result.length)
    throw new BadDownload(`${FILE} states a total of ${total} but holds ${result.length} products`);
  return objects(result).map(productOfApi);
}

async function listSourceFiles({ fetcher, mirror }: SourceContext): Promise<string[]> {
  return mirror === null ? [] : (await fetcher.list(`${mirror}/products`)).filter((name) => /\.md$/i.test(name));
}

/** Joins the API's products with those of source files. Where both have one, that with the later release counts. */
function recordsOf(ofApi: SupportedProduct[], files: { name: string; bytes: Buffer }[]): RawRecord[] {
  const products = new Map(ofApi.map((product) => [product.name, product]));
  const unreadable: RawRecord[] = [];
  for (const { name, bytes } of files) {
    try {
      const product = productOfSourceFile(name, decodeText(bytes).replaceAll("\r\n", "\n"));
      const other = products.get(name);
      if (!other || newestRelease(product) > newestRelease(other)) products.set(name, product);
    } catch (error) {
      unreadable.push({ name: `${name}.md`, bytes: () => bytes, problem: messageOf(error) });
    }
  }
  return [...[...products.values()].map((product) => rawRecord(product.name, product)), ...unreadable];
}

async function read({ url }: { url: string }, context: PartContext<Cursor>) {
  const { fetcher, mirror, cursor } = context;
  const files = await mapConcurrently(await listSourceFiles(context), 4, async (name) => ({
    name: name.replace(/\.md$/i, "").toLowerCase(),
    bytes: await fetcher.require(`${mirror ?? ""}/products/${name}`),
  }));
  const digest = sha256(files.map(({ name, bytes }) => name + sha256(bytes)).join());
  const known = digest === cursor?.digest ? (cursor.stamp ?? null) : null;
  const download = await fetcher[files.length > 0 ? "download" : "refresh"](url, context.scratch(), known);
  const stamp = download.kind === "absent" ? undefined : download.stamp;
  const isUnchanged = download.kind === "unchanged" || (!stamp && !cursor?.stamp && digest === cursor?.digest);
  if (!isUnchanged) {
    const ofApi = download.kind === "found" ? parseProducts(await readFile(download.path)) : [];
    await context.sink.copy(FILE, recordsOf(ofApi, files), null);
  }
  return { cursor: { stamp, digest } };
}

export const endoflife: Source<{ url: string }, Cursor> = {
  name: "endoflife",
  parserVersion: 1,
  claims: { supportedProduct: (record) => record as SupportedProduct },
  about: {
    title: "endoflife.date",
    homepage: "https://endoflife.date",
    licence: "MIT",
    credit: "Copyright the endoflife.date contributors.",
  },
  every: DAY,
  tolerance: { staleAfter: 30 * DAY, silentAfter: Infinity },
  optionalInMirror: true,
  wholeSet: true,
  waveOf: () => 3,
  identify: identifyProduct,

  async plan(context) {
    const { fetcher, mirror } = context;
    if (mirror === null) return [{ part: PART, job: { url: context.url("endoflife") } }];
    const url = `${mirror}/${FILE}`;
    const hasAny = (await fetcher.probe(url, null)) !== "absent" || (await listSourceFiles(context)).length > 0;
    return hasAny ? [{ part: PART, job: { url } }] : null;
  },
  read,
  copy: (folder, context) =>
    folder.download(FILE, context.url("endoflife"), async (_name, path) => parseProducts(await readFile(path))),
};
