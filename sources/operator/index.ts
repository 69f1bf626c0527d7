import { readFile } from "node:fs/promises";
import { messageOf } from "../../domain/common/errors.js";
import { object, text } from "../../domain/common/json.js";
import { isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { MINUTE } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import { type FileVersion, shortUrlName } from "../http/fetcher.js";
import { rawRecord, type Source } from "../source.js";
import { readDependencyGraph, readOverrides } from "./record.js";

const READERS = { overrides: readOverrides, "dependency-graph": readDependencyGraph };
type File = keyof typeof READERS;
const OPERATOR_FILES = Object.keys(READERS) as File[];

export const operator: Source<{ file: File; url: string | null }, { stamp?: FileVersion }> = {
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

  async plan({ fetcher, mirror, files, cursor, stored }) {
    const planned = await mapConcurrently(OPERATOR_FILES, 2, async (part) => {
      const url = files[part] ?? (mirror && `${mirror}/${part}.json`);
      const state = url ? await fetcher.probe(url, cursor(part)?.stamp ?? null) : "absent";
      if (state === "absent" && files[part]) return { part, error: `the file of --${part} is missing` };
      // A file that is no longer given stops counting.
      if (!url || state === "absent")
        return stored.parts.includes(part) ? { part, job: { file: part, url: null } } : null;
      return { part, job: state === "changed" ? { file: part, url } : undefined };
    });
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
