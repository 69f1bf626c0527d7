import { readFile } from "node:fs/promises";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { object, text } from "../../domain/common/json.js";
import { DAY, HOUR, instant } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import type { FileVersion } from "../http/fetcher.js";
import { planSingleFile } from "../http/mirror.js";
import { type PartContext, type PartOutcome, rawRecord, type Source } from "../source.js";
import type { Upstream } from "../upstreams.js";
import { identifyKevEntry, readKevEntry } from "./record.js";

interface Cursor {
  stamp?: FileVersion;
  releasedAt?: string | null;
}

interface Catalogue {
  stamp: FileVersion;
  releasedAt: string | null;
  version: string | null;
  entries: unknown[];
}

const FILE = "known_exploited_vulnerabilities.json";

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
  every: HOUR,
  tolerance: { staleAfter: DAY, silentAfter: 30 * DAY },
  wholeSet: true,
  identify: identifyKevEntry,
  plan: (context) => planSingleFile(context, FILE, context.url("kev")),

  copy(folder, context) {
    const from = (name: Upstream) =>
      folder.download(FILE, context.url(name), async (_, path) => parseJsonFile(FILE, await readFile(path)));
    return from("kev").catch((error: unknown) => from("kev-fallback").catch(() => Promise.reject(error as Error)));
  },

  async read({ url }, context): Promise<PartOutcome<Cursor>> {
    const catalogue = await fetchCatalogue(url, context).catch((error: unknown) => {
      if (context.mirror !== null || !(error instanceof Refusal)) throw error;
      return fetchCatalogue(context.url("kev-fallback"), context).catch((second: unknown) => {
        throw new BadDownload(`${error.message}; the fallback failed too: ${messageOf(second)}`);
      });
    });
    const held = context.cursor ?? {};
    // The fallback runs minutes behind, and must not take back the newest entries.
    const behind = context.mirror === null && (catalogue?.releasedAt ?? "~") < (held.releasedAt ?? "");
    if (!catalogue || behind) return { cursor: held };
    const { stamp, releasedAt, version, entries } = catalogue;
    const named = entries.map((entry, index) => rawRecord(text(object(entry).cveID) ?? `entry ${index + 1}`, entry));
    await context.sink.copy(FILE, named, null);
    return { cursor: { stamp, releasedAt }, releasedAt, release: version };
  },
};

/** Null when it is unchanged. */
async function fetchCatalogue(url: string, context: PartContext<Cursor>): Promise<Catalogue | null> {
  const download = await context.fetcher.refresh(url, context.scratch(), context.cursor?.stamp ?? null);
  if (download.kind === "unchanged") return null;
  const { vulnerabilities, count, dateReleased, catalogVersion } = object(
    parseJsonFile(FILE, await readFile(download.path)),
  );
  if (!Array.isArray(vulnerabilities)) throw new BadDownload(`${FILE} has no "vulnerabilities" list`);
  if (typeof count === "number" && count !== vulnerabilities.length) {
    throw new BadDownload(`${FILE} states a count of ${count} but holds ${vulnerabilities.length} entries`);
  }
  return {
    stamp: download.stamp,
    releasedAt: instant(dateReleased),
    version: text(catalogVersion),
    entries: vulnerabilities,
  };
}
