import { readFile } from "node:fs/promises";
import { messageOf } from "../../domain/common/errors.js";
import { object, text } from "../../domain/common/json.js";
import { isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { MINUTE } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import type { FileVersion } from "../http/download.js";
import { shortUrlName } from "../http/fetcher.js";
import { type PlanContext, type PlannedPart, rawRecord, type Source } from "../source.js";
import { readDependencyGraph, readOverrides } from "./record.js";

const READERS = { overrides: readOverrides, "dependency-graph": readDependencyGraph };
type OperatorFile = keyof typeof READERS;
const OPERATOR_FILES = Object.keys(READERS) as OperatorFile[];

interface Job {
  file: OperatorFile;
  /** Is null for a file that is no longer given. */
  url: string | null;
}

interface Cursor {
  stamp?: FileVersion;
}

export const operator: Source<Job, Cursor> = {
  name: "operator",
  parserVersion: 1,
  settings: {
    overrides: { takes: "file", help: "Nixpkgs candidates to dismiss or call patched" },
    "dependency-graph": { takes: "file", help: "which attributes each Nixpkgs attribute depends on" },
  },
  about: {
    title: "The operator's overrides and dependency graph",
    homepage: "",
    licence: "The operator's own",
    credit: "This server's operator.",
  },
  every: 5 * MINUTE,
  tolerance: { staleAfter: Infinity, silentAfter: Infinity },
  optionalInMirror: true,
  identify: (record) => ({ id: text(object(record).file) ?? "", record, modifiedAt: null, warnings: [] }),

  async plan(context) {
    const planned = await mapConcurrently(OPERATOR_FILES, 2, (file) => planFile(context, file));
    return planned.some(isPresent) ? planned.filter(isPresent) : null;
  },

  async read({ file, url }, context) {
    if (url === null) return { cursor: {}, gone: true };
    const download = await context.fetcher.refresh(url, context.scratch(), null);
    const document = download.kind === "found" ? parseJsonFile(shortUrlName(url), await readFile(download.path)) : null;
    try {
      context.sink.update(rawRecord(file, { file, content: READERS[file](document) }));
    } catch (error) {
      throw new BadDownload(`${shortUrlName(url)}: ${messageOf(error)}`);
    }
    return { cursor: { stamp: download.stamp }, whole: true };
  },
};

/** Plans one file, which its setting names or else the mirror holds. Returns null if it is neither given nor stored. */
async function planFile(context: PlanContext<Cursor>, part: OperatorFile): Promise<PlannedPart<Job> | null> {
  const { fetcher, mirror, files, stored } = context;
  const url = files[part] ?? (mirror && `${mirror}/${part}.json`);
  const state = url ? await fetcher.probe(url, context.cursor(part)?.stamp ?? null) : "absent";
  if (state !== "absent") return { part, job: state === "changed" ? { file: part, url } : undefined };
  if (files[part]) return { part, error: `the file of --${part} is missing` };
  // A file that is no longer given stops counting.
  return stored.parts.includes(part) ? { part, job: { file: part, url: null } } : null;
}
