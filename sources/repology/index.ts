import { object, text } from "../../domain/common/json.js";
import { sortedSet } from "../../domain/common/lists.js";
import { DAY, HOUR } from "../../domain/common/time.js";
import type { TrackerIssue } from "../../domain/nixpkgs/issues.js";
import { REPOLOGY_GAP, repologyRows } from "../clients/repology.js";
import { parseJsonFile } from "../formats/json.js";
import type { Fetcher } from "../http/fetcher.js";
import { Paced } from "../http/paced.js";
import { type PlanContext, rawRecord, type Source } from "../source.js";
import { readRepologyRows } from "./record.js";

/** The most look-ups in one run. Each is two requests, and over 1,000 requests a day count as bulk use. */
const MAX_A_DAY = 400;

interface Cursor {
  /** How many times the live upstream has been read. It decides which slice of a long list is next. */
  round?: number;
  readAt?: number;
}

export const repology: Source<{ attributes: string[] }, Cursor> = {
  name: "repology",
  parserVersion: 1,
  about: {
    title: "Repology",
    homepage: "https://repology.org",
    licence: "No licence stated; see https://repology.org/api",
    credit: "Package versions by Repology.",
  },
  every: DAY,
  tolerance: { staleAfter: 3 * DAY, silentAfter: Infinity },
  optionalInMirror: true,

  identify(value) {
    const attribute = text(object(value).attribute) ?? "";
    return {
      id: attribute,
      record: { attribute, rows: readRepologyRows("it", object(value).rows) },
      modifiedAt: null,
      warnings: [],
    };
  },

  async plan({ fetcher, mirror, stored, cursor, now }) {
    const part = "projects";
    if (mirror === null && now - (cursor(part)?.readAt ?? 0) < 20 * HOUR) return [{ part }];
    const attributes = mirror === null ? await readOpenIssuePackages(stored) : await listMirrored(fetcher, mirror);
    return attributes.length > 0 ? [{ part, job: { attributes } }] : null;
  },

  async read({ attributes }, context) {
    const { fetcher, mirror, sink, access, cursor } = context;
    if (mirror !== null) {
      for (const attribute of attributes) {
        const bytes = await fetcher.require(`${mirror}/${encodeURIComponent(attribute)}.json`);
        sink.update(rawRecord(attribute, { attribute, rows: parseJsonFile(`${attribute}.json`, bytes) }));
      }
      return { cursor: {}, whole: cursor === null };
    }
    const paced = new Paced(fetcher, REPOLOGY_GAP * access.pauseFactor, access.contact);
    // A long list is read one slice a run, wrapping around at its end.
    const start = ((cursor?.round ?? 0) * MAX_A_DAY) % attributes.length;
    for (const attribute of [...attributes.slice(start), ...attributes.slice(0, start)].slice(0, MAX_A_DAY)) {
      const rows = await repologyRows(paced, context.url("repology"), attribute);
      if (rows) sink.update(rawRecord(attribute, { attribute, rows }));
    }
    return { cursor: { round: (cursor?.round ?? 0) + 1, readAt: context.now }, whole: cursor === null };
  },
};

async function listMirrored(fetcher: Fetcher, mirror: string): Promise<string[]> {
  const files = await fetcher.list(mirror);
  return files.flatMap((name) => /^(.+)\.json$/i.exec(name)?.[1] ?? []);
}

async function readOpenIssuePackages(stored: PlanContext<Cursor>["stored"]): Promise<string[]> {
  const issues = (await stored.valuesIn("issue_index")) as TrackerIssue[];
  const open = issues.filter(({ state, isPull }) => state === "open" && !isPull);
  return sortedSet(open.flatMap(({ packages }) => packages));
}
