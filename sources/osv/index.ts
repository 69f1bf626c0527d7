import { isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { decodeText, nonEmptyLines, shorten } from "../../domain/common/text.js";
import { DAY, HOUR, MINUTE } from "../../domain/common/time.js";
import { BadDownload, rejectEmptyOrHtml } from "../errors.js";
import { planMirrorFile, withUnfinishedError } from "../http/mirror.js";
import type { PlanContext, PlannedPart, Source, SourceContext } from "../source.js";
import { OSV_ARCHIVE } from "./archive.js";
import { identifyOsvRecord, packagesNamedIn, readOsvRecord } from "./record.js";
import type { Wave } from "../../domain/ingest/request.js";
import { isPartChosen } from "../parts.js";
import { type Cursor, readLive } from "./live.js";
import { readZip } from "./zip.js";

interface Job {
  /** The URL of the ecosystem's `all.zip`. It is null for an ecosystem that is to be unloaded. */
  url: string | null;
}

/** The folder to which a withdrawn record moves once it has lost its packages. */
const NO_ECOSYSTEM = "[EMPTY]";
const MOST_USED = ["npm", "PyPI", "Maven", "Go"];
/** Together these are three quarters of the records and of the bytes. */
const LARGEST = ["Chainguard", "Wolfi", "MinimOS", "Ubuntu"];

function waveOf(part: string): Wave {
  if (MOST_USED.includes(part)) return 1;
  return LARGEST.includes(part) ? 3 : 2;
}

export const osv: Source<Job, Cursor> = {
  name: "osv",
  parserVersion: 2,
  claims: { advisory: readOsvRecord },
  partsAreEcosystems: true,
  packagesNamedIn,
  about: {
    title: "OSV, with the GitHub Advisory Database",
    homepage: "https://osv.dev",
    licence: "Each record keeps its home database's terms (https://google.github.io/osv.dev/data/); GHSA is CC-BY-4.0",
    credit: "Aggregated by OSV.dev from the GitHub Advisory Database and the other databases that it lists.",
  },
  every: 15 * MINUTE,
  archive: OSV_ARCHIVE,
  tolerance: {
    staleAfter: 12 * HOUR,
    silentAfter: 3 * DAY,
    partSilentAfter: (records) => (records >= 2000 ? 60 * DAY : Infinity),
  },
  overlappingParts: true,
  identify: identifyOsvRecord,
  waveOf,
  // Ids are renamed by putting the database's name before them, as in DEBIAN-CVE-2024-1234.
  formerId: (id) => /^[A-Z]+-([A-Z]+-.+)$/.exec(id)?.[1],

  plan: (context) => (context.mirror === null ? planLive(context) : planMirror(context, context.mirror)),

  async copy(folder, context) {
    const listed = await fetchLiveEcosystems(context);
    const ecosystems = listed.filter((name) => isPartChosen(osv, name, context.ecosystems));
    for (const name of ecosystems)
      await folder.attempt(() => folder.download(`${name}/all.zip`, zipUrlIn(context.url("osv"), name)));
    await folder.write("ecosystems.txt", `${ecosystems.join("\n")}\n`);
    await folder.write(LEFT_OUT_FILE, listed.map((name) => (ecosystems.includes(name) ? "" : `${name}\n`)).join(""));
  },

  async read({ url }, context) {
    if (url === null) return { cursor: {}, gone: true };
    if (context.mirror !== null) return { cursor: { stamp: await readZip(url, context, null) } };
    return readLive(url, context);
  },
};

/** A mirror lists here the ecosystems that it was made without, so that it does not pass for the whole of OSV. */
const LEFT_OUT_FILE = "left-out.txt";

const zipUrlIn = (base: string, ecosystem: string): string => `${base}/${encodeURIComponent(ecosystem)}/all.zip`;

async function planLive(context: PlanContext<Cursor>): Promise<PlannedPart<Job>[]> {
  const ecosystems = await fetchLiveEcosystems(context);
  const listed = ecosystems.map((part) => ({ part, job: { url: zipUrlIn(context.url("osv"), part) } }));
  const vanished = context.stored.parts.filter((part) => !ecosystems.includes(part));
  return [...listed, ...vanished.flatMap((part) => planAbsentEcosystem(context, part) ?? [])];
}

async function planMirror(context: PlanContext<Cursor>, mirror: string): Promise<PlannedPart<Job>[] | null> {
  const mirrored = await readMirrorEcosystems(context, mirror);
  // The stored ecosystems are looked for too, so that one which has vanished is an error and not a silence.
  const parts = [...new Set([...mirrored, ...context.stored.parts])];
  const found = await mapConcurrently(parts, 4, (part) => planMirrorFile(context, part, zipUrlIn(mirror, part)));
  // A mirror may hold other sources alone, and then nothing has vanished from it.
  if (!found.some(isPresent)) return withUnfinishedError<Job>(context, []);
  const planned = parts.map((part, at) => found[at] ?? planAbsentEcosystem(context, part));
  const leftOutList = await context.fetcher.read(`${mirror}/${LEFT_OUT_FILE}`);
  const leftOut = nonEmptyLines(decodeText(leftOutList ?? Buffer.of()))
    .filter((part) => !parts.some((other, at) => other === part && planned[at]))
    .map((part) => ({ part, skipped: "left_out" as const }));
  return withUnfinishedError<Job>(context, [...planned.filter(isPresent), ...leftOut]);
}

/** Plans an ecosystem that the mirror or the upstream lacks. Returns null unless it was loaded from there before. */
function planAbsentEcosystem(context: PlanContext<Cursor>, part: string): PlannedPart<Job> | null {
  if (!context.stored.fromThisOrigin(part)) return null;
  if (context.allowShrink || (part === NO_ECOSYSTEM && context.mirror === null)) return { part, job: { url: null } };
  const fault =
    context.mirror === null ? `${part} is no longer in ecosystems.txt` : `${part}/all.zip is missing from the mirror`;
  return { part, error: `${fault}. To do without it, ingest with --allow-shrink` };
}

/** Returns the ecosystems in a mirror's `ecosystems.txt`, followed by its folders that are not listed there. */
async function readMirrorEcosystems(context: SourceContext, mirror: string): Promise<string[]> {
  const listed = await readListedEcosystems(context, mirror);
  const listedInLowerCase = new Set(listed.map((name) => name.toLowerCase()));
  const names = await context.fetcher.list(mirror);
  const folders = names.filter((name) => !/\.(txt|csv|zip)$/i.test(name));
  return [...listed, ...folders.filter((name) => !listedInLowerCase.has(name.toLowerCase()))];
}

async function fetchLiveEcosystems(context: SourceContext): Promise<string[]> {
  const base = context.url("osv");
  const listed = await readListedEcosystems(context, base);
  if (listed.includes(NO_ECOSYSTEM)) return listed;
  const state = await context.fetcher.probe(zipUrlIn(base, NO_ECOSYSTEM), null);
  return state === "absent" ? listed : [...listed, NO_ECOSYSTEM];
}

/** Reads `ecosystems.txt`, which the live upstream must have and a mirror may omit. */
async function readListedEcosystems({ fetcher, mirror }: SourceContext, base: string): Promise<string[]> {
  const url = `${base}/ecosystems.txt`;
  const bytes = mirror === null ? await fetcher.require(url) : await fetcher.read(url);
  if (!bytes) return [];
  rejectEmptyOrHtml("ecosystems.txt", bytes);
  const names = [...new Set(nonEmptyLines(decodeText(bytes)))];
  const invalid = names.find((name) => !/^[A-Za-z0-9[][\w .:[\]+-]{0,99}$/.test(name));
  if (invalid !== undefined)
    throw new BadDownload(`ecosystems.txt lists ${JSON.stringify(shorten(invalid, 80))}, which is no folder name`);
  // Old exports also list a folder per release, whose records the ecosystem's own folder holds.
  return names.filter((name) => !name.includes(":"));
}
