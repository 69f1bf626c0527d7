// The CSAF providers that the operator names, or that a mirror has. Each is one part.
import { createHash } from "node:crypto";
import { mapConcurrently } from "../../domain/common/lists.js";
import { decodeText, nonEmptyLines } from "../../domain/common/text.js";
import { DAY, HOUR, instant, iso } from "../../domain/common/time.js";
import type { Fetcher } from "../http/fetcher.js";
import type { MirrorFolder } from "../http/mirror-folder.js";
import type { PartContext, PartOutcome, RawRecord, Source, SourceContext } from "../source.js";
import { asRecord, download, fetchKeys, parseKeys } from "./download.js";
import { type ListedDocument, listProvider, providerName, providerUrl } from "./listing.js";
import { KEYS_FILE, listMirrored, SIDE_FILES } from "./mirrored.js";
import { identifyDocument, packagesNamedIn, readDocumentRecord } from "./record.js";

/** A provider as the operator has written it, or the URL of its folder in a mirror. */
type Job = { provider: string } | { folder: string };

interface Cursor {
  /** For each document that was read, a short hash of its address and one of its version. */
  documents: string;
  /** Set when some document was quarantined, so that it is tried again after a while. */
  retryAt?: string;
  /** Set while deletions wait. A copy with a quarantined document removes nothing, so another follows once none is. */
  owesCopy?: true;
}

const SETTING = "csaf-provider";
const PROVIDERS_FILE = "providers.txt";
const PARALLEL_DOCUMENTS = 4;
const ADDRESS_CHARACTERS = 6;
const VERSION_CHARACTERS = 3;

const shortHash = (text: string, length: number): string =>
  createHash("sha256").update(text).digest("base64url").slice(0, length);
/** Only the end of an address counts, so that a mirror may be moved. */
const markOf = ({ url, version }: ListedDocument): string =>
  shortHash(url.split("/").slice(-3).join("/"), ADDRESS_CHARACTERS) + shortHash(version, VERSION_CHARACTERS);
const addressIn = (mark: string): string => mark.slice(0, ADDRESS_CHARACTERS);

const providersIn = ({ files }: SourceContext): string[] => files[SETTING]?.split(" ") ?? [];

/** The operator vouches for the provider's own address. Any other that its files name must be a public one. */
const fetcherFor = ({ fetcher }: SourceContext, start: string): Fetcher => fetcher.trustingOnly(start);

async function readProvider(job: Job, context: PartContext<Cursor>): Promise<PartOutcome<Cursor>> {
  const isLive = "provider" in job;
  const fetcher = fetcherFor(context, isLive ? providerUrl(job.provider) : job.folder);
  const listing = isLive ? await listProvider(fetcher, job.provider) : await listMirrored(fetcher, job.folder);
  const documents = [...new Map(listing.documents.map((one) => [one.url, one])).values()];
  const known = new Set(context.cursor?.documents.match(/.{9}/g));
  const listed = new Set(documents.map((one) => addressIn(markOf(one))));
  const isRetryDue = (context.cursor?.retryAt ?? "~") <= iso(context.now);
  // Only a full copy removes records, so one is made when a document has left the list.
  const { owesCopy = false, retryAt } = context.cursor ?? {};
  const hasDeletions = [...known].some((mark) => !listed.has(addressIn(mark)));
  const needsCopy = known.size === 0 || hasDeletions || (owesCopy && retryAt === undefined);
  const isUntrusted = (one: ListedDocument): boolean =>
    known.has(markOf({ ...one, version: `untrusted ${one.version}` }));
  const isKnown = (one: ListedDocument): boolean => known.has(markOf(one)) || (isUntrusted(one) && !isRetryDue);
  const wanted = needsCopy ? documents : documents.filter((one) => !isKnown(one));
  if (!needsCopy && wanted.length === 0 && context.cursor) return { cursor: context.cursor };

  const keys = await parseKeys(await fetchKeys(fetcher, listing.keyUrls, { required: isLive }));
  const untrusted = new Set(needsCopy ? [] : documents.filter((one) => isUntrusted(one) && !isRetryDue));
  async function* records(): AsyncGenerator<RawRecord> {
    for (let start = 0; start < wanted.length; start += PARALLEL_DOCUMENTS) {
      const batch = wanted.slice(start, start + PARALLEL_DOCUMENTS);
      yield* await Promise.all(
        batch.map(async (one) => {
          const record = asRecord(one, await download(fetcher, one, keys));
          if (record.problem !== undefined) untrusted.add(one);
          return record;
        }),
      );
    }
  }
  if (needsCopy) await context.sink.copy("the provider's list", records(), null);
  else for await (const record of records()) context.sink.update(record);

  const marks = documents.map((one) =>
    markOf(untrusted.has(one) ? { ...one, version: `untrusted ${one.version}` } : one),
  );
  const hasRemoved = needsCopy && untrusted.size === 0;
  const cursor: Cursor = {
    documents: marks.join(""),
    retryAt: untrusted.size > 0 ? iso(context.now + DAY) : undefined,
    owesCopy: (hasDeletions || owesCopy) && !hasRemoved ? true : undefined,
  };
  return { cursor };
}

/** Copies a provider as a directory with a `changes.csv`, whatever its own layout. */
async function copyProvider(folder: MirrorFolder, context: SourceContext, provider: string): Promise<void> {
  const name = providerName(provider);
  const fetcher = fetcherFor(context, providerUrl(provider));
  const { documents, keyUrls } = await listProvider(fetcher, provider);
  const blocks = await fetchKeys(fetcher, keyUrls, { required: true });
  const keys = await parseKeys(blocks);
  if (blocks.length > 0) await folder.write(`${name}/${KEYS_FILE}`, `${blocks.join("\n")}\n`);
  const rowsBefore = new Set(nonEmptyLines(decodeText((await folder.read(`${name}/changes.csv`)) ?? Buffer.of())));
  const rows = await mapConcurrently(documents, PARALLEL_DOCUMENTS, async (document) => {
    const [year = "", file = ""] = new URL(document.url).pathname.split("/").slice(-2);
    const path = `${/^\d{4}$/.test(year) ? year : "0000"}/${file.replace(/\.json$/i, "").replace(/[^\w+-]/g, "_")}.json`;
    const row = `"${path}","${instant(document.version) ?? iso(0)}"`;
    if (rowsBefore.has(row)) return row;
    const { bytes, sideFiles } = await download(fetcher, document, keys);
    await folder.write(`${name}/${path}`, bytes);
    for (const extension of SIDE_FILES) {
      const content = sideFiles[extension];
      await (content
        ? folder.write(`${name}/${path}.${extension}`, content)
        : folder.remove(`${name}/${path}.${extension}`));
    }
    return row;
  });
  await folder.write(`${name}/changes.csv`, `${rows.join("\n")}\n`);
}

export const csaf: Source<Job, Cursor> = {
  name: "csaf",
  parserVersion: 1,
  claims: { advisory: readDocumentRecord },
  about: {
    title: "Vendors' CSAF advisories",
    homepage: "https://docs.oasis-open.org/csaf/csaf/v2.0/csaf-v2.0.html",
    licence: "Each document states its own terms",
    credit: "Each advisory is its publisher's. Stored in a shortened form.",
  },
  options: { [SETTING]: { takes: "domain|url", help: "a CSAF provider to follow; may be repeated" } },
  vendor: {},
  every: 6 * HOUR,
  tolerance: { staleAfter: 2 * DAY, silentAfter: Infinity },
  optionalInMirror: true,
  wholeSet: true,
  waveOf: () => 3,
  identify: identifyDocument,
  packagesNamedIn,

  async plan(context) {
    const { fetcher, mirror } = context;
    if (mirror === null) {
      const providers = providersIn(context);
      return providers.length > 0
        ? providers.map((provider) => ({ part: providerName(provider), job: { provider } }))
        : null;
    }
    const named = nonEmptyLines(decodeText((await fetcher.read(`${mirror}/${PROVIDERS_FILE}`)) ?? Buffer.of()));
    const folders = [...named, ...(await fetcher.list(mirror))].filter(
      (name) => /^\w[\w.-]*$/.test(name) && !/\.(txt|csv|md)$/i.test(name),
    );
    const parts = [...new Set(folders)].map((part) => ({ part, job: { folder: `${mirror}/${part}` } }));
    return parts.length > 0 ? parts : null;
  },

  read: readProvider,

  async copy(folder, context) {
    const providers = providersIn(context);
    for (const provider of providers) await folder.attempt(() => copyProvider(folder, context, provider));
    if (providers.length > 0) await folder.write(PROVIDERS_FILE, `${providers.map(providerName).join("\n")}\n`);
  },
};
