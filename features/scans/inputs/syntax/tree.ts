// What the parsers of JSON and YAML give: plain values, and the line on which each object or list starts.
import { BadInput } from "../../../../domain/common/errors.js";
import { type JsonObject, object } from "../../../../domain/common/json.js";
import { MAX_NESTING } from "../../../../domain/sbom/document.js";

export interface Tree {
  root: JsonObject;
  /** Returns the line of an object or list, or that of its key if it has one. */
  lineOf: (value: unknown) => number | undefined;
}

/** Returns an object in which a key such as `__proto__` or `constructor` is an ordinary key. */
export function emptyObject(): JsonObject {
  return Object.create(null) as JsonObject;
}

export function checkNesting(depth: number): void {
  if (depth > MAX_NESTING) throw new BadInput("too_large", `It is nested more than ${MAX_NESTING} levels deep.`);
}

/** Returns the members of an object whose values are objects too. */
export function members(value: unknown): [key: string, value: JsonObject][] {
  return Object.entries(object(value)).map(([key, member]) => [key, object(member)]);
}

export function keysOf(value: unknown): string[] {
  return Object.keys(object(value));
}
