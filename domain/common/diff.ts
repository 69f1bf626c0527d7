import { canonicalJson } from "./canonical-json.js";
import { isObject } from "./json.js";
import { sortedSet } from "./lists.js";

export interface FieldChange {
  field: string;
  from: unknown;
  to: unknown;
}

function same(a: unknown, b: unknown): boolean {
  return a === b || (typeof a === "object" && typeof b === "object" && canonicalJson(a) === canonicalJson(b));
}

/** Returns the top-level fields that differ. An absent field counts as null. */
export function diffFields(before: object, after: object): FieldChange[] {
  const old = new Map<string, unknown>(Object.entries(before));
  const now = new Map<string, unknown>(Object.entries(after));
  return sortedSet([...old.keys(), ...now.keys()])
    .map((field) => ({ field, from: old.get(field) ?? null, to: now.get(field) ?? null }))
    .filter(({ from, to }) => !same(from, to));
}

/** Returns the innermost fields that differ, named by path. Arrays of unequal length count as one field. */
export function diffPaths(before: unknown, after: unknown, path = ""): FieldChange[] {
  if (isObject(before) && isObject(after)) {
    return diffFields(before, after).flatMap(({ field, from, to }) =>
      diffPaths(from, to, path === "" ? field : `${path}.${field}`),
    );
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    return before.flatMap((item, index) => diffPaths(item, after[index], `${path}[${index}]`));
  }
  return same(before, after) ? [] : [{ field: path, from: before, to: after }];
}
