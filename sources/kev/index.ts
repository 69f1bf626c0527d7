import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { object, text } from "../../domain/common/json.js";
import { DAY, HOUR } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import type { FileVersion } from "../http/download.js";
import type { DownloadCheck } from "../http/mirror-folder.js";
import { planSingleFile } from "../http/mirror.js";
import { type PartContext, type PartOutcome, rawRecord, type Source } from "../source.js";
import { type Catalogue, FILE, parseCatalogue } from "./catalogue.js";
import { identifyKevEntry, readKevEntry } from "./record.js";

interface Cursor {
  stamp?: FileVersion;
  releasedAt?: string | null;
}

type StampedCatalogue = Catalogue & { stamp: FileVersion };

export const kev: Source<{ url: string }, Cursor> = {
  name: "kev",
  parserVersion: 1,
  claims: { knownExploited: readKevEntry },
  about: {
    title: "Known Exploited Vulnerabilities catalogue",
    homepage: "https://www.cisa.gov/known-exploited-vulnerabilities-catalog",
    licence: "CC0-1.0",
    credit: "Cybersecurity and Infrastructure Security Agency (CISA).",
  },
  waveOf: () => 1,
  every: HOUR,
  tolerance: { staleAfter: DAY, silentAfter: 30 * DAY },
  wholeSet: true,
  archive: {
    repositories: ["cisagov/kev-data"],
    catalogue: FILE,
    holds: (path) => basename(path).toLowerCase() === FILE,
    recordsIn: (_path, bytes) => parseCatalogue(bytes).entries,
  },
  identify: identifyKevEntry,
  plan: (context) => planSingleFile(context, FILE, context.url("kev")),

  async copy(folder, context) {
    const check: DownloadCheck = async (name, path) => parseJsonFile(name, await readFile(path));
    try {
      await folder.download(FILE, context.url("kev"), check);
    } catch (error) {
      // When the fallback fails too, the first failure is the one to report.
      await folder.download(FILE, context.url("kev-fallback"), check).catch(() => {
        throw error;
      });
    }
  },

  async read({ url }, context): Promise<PartOutcome<Cursor>> {
    const catalogue = await fetchCatalogueOrFallback(url, context);
    const cursor = context.cursor ?? {};
    if (!catalogue) return { cursor };
    // The fallback runs minutes behind, and must not take back the newest entries.
    const isOlder = catalogue.releasedAt !== null && catalogue.releasedAt < (cursor.releasedAt ?? "");
    if (context.mirror === null && isOlder) return { cursor };
    const { stamp, releasedAt, version, entries } = catalogue;
    const named = entries.map((entry, index) => rawRecord(text(object(entry).cveID) ?? `entry ${index + 1}`, entry));
    await context.sink.copy(FILE, named, null);
    return { cursor: { stamp, releasedAt }, releasedAt, release: version };
  },
};

/** Like `fetchCatalogue`, and turns to CISA's second copy when the live upstream fails. */
async function fetchCatalogueOrFallback(url: string, context: PartContext<Cursor>): Promise<StampedCatalogue | null> {
  try {
    return await fetchCatalogue(url, context);
  } catch (error) {
    if (context.mirror !== null || !(error instanceof Refusal)) throw error;
    return fetchCatalogue(context.url("kev-fallback"), context).catch((second: unknown) => {
      throw new BadDownload(`${error.message}; the fallback failed too: ${messageOf(second)}`);
    });
  }
}

/** Downloads and checks the catalogue. Returns null when it is unchanged. */
async function fetchCatalogue(url: string, context: PartContext<Cursor>): Promise<StampedCatalogue | null> {
  const download = await context.fetcher.refresh(url, context.scratch(), context.cursor?.stamp ?? null);
  if (download.kind === "unchanged") return null;
  return { stamp: download.stamp, ...parseCatalogue(await readFile(download.path)) };
}
