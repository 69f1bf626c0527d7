// Writes real segment files, and searches them without a store.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { PackWriter } from "../../../buckets/pack/writer.js";
import { parseQuery } from "../../../domain/search/query.js";
import { findDocuments } from "../../../warehouse/search/find.js";
import { mergeSearchSegments, stackSegments } from "../../../warehouse/search/layers.js";
import { SearchSegment } from "../../../warehouse/search/segment.js";
import { SearchWriter } from "../../../warehouse/search/writer.js";

const folder = mkdtempSync(join(process.env.TEST_SCRATCH ?? tmpdir(), "search-"));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

let packCount = 0;

export function writePack(fill) {
  const pack = new PackWriter(join(folder, `${packCount++}.pack`));
  fill(pack);
  pack.finish();
  return pack;
}

const BLANK = {
  flags: 1,
  severity: "unknown",
  prior: 100,
  date: null,
  ids: [],
  titles: [],
  names: [],
  descriptions: [],
  hints: "",
} as const;

/** Writes one segment from documents by key, in which null is a removal. Returns its path. */
export function writeSegment(documents) {
  const writer = new SearchWriter();
  for (const [key, fields] of Object.entries(documents)) {
    if (fields === null) writer.remove(key);
    else writer.add(key, { ...BLANK, ...fields });
  }
  return writePack((pack) => writer.writeTo(pack)).path;
}

/** Stacks segment files, each as a layer of its own, oldest first. */
export function stack(paths) {
  return stackSegments(paths.map((path, layer) => ({ segment: new SearchSegment(path), layer })));
}

/** Merges segment files. Returns the path of the result in a list, which is empty if no document is left. */
export function merge(paths, removals) {
  const merged = writePack((pack) => mergeSearchSegments(stack(paths), removals, pack));
  return merged.size === 0 ? [] : [merged.path];
}

/** Stands in for a generation. Each list holds the paths of one stack of layers, oldest first. */
export function generationWith(...stacks) {
  const files = stacks.map((paths) => paths.map((key, layer) => ({ key, layer })));
  return { files: () => files, pathOf: ({ key }) => key };
}

export function find(generation, query, options = {}) {
  return findDocuments(generation, {
    clauses: typeof query === "string" ? parseQuery(query) : query,
    accepts: () => true,
    order: "date",
    inDescriptions: false,
    byOtherDate: false,
    lastFlag: 0,
    between: null,
    keep: 1000,
    ...options,
  });
}

export function linesIn(lines) {
  return Array.from({ length: lines.count }, (_, index) => lines.at(index));
}

export const described = (text, fields = {}) => ({ descriptions: [text], ...fields });
export const day = (number) => new Date(Date.UTC(2024, 0, number)).toISOString();
export const seconds = (time) => Date.parse(time) / 1000;
