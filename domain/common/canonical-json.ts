import { hash } from "node:crypto";

export const MAX_NESTING = 100;

/** Writes a value in the form of RFC 8785. Throws on nesting past MAX_NESTING and on numbers that JSON cannot hold. */
export function canonicalJson(value: unknown): string {
  return write(value, 0);
}

export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data);
}

// eslint-disable-next-line no-control-regex -- exactly what JSON.stringify would have to escape
const NEEDS_ESCAPING = /["\\\u0000-\u001f\ud800-\udfff]/;

const LONG_LIST = 8;

function quote(text: string): string {
  return NEEDS_ESCAPING.test(text) ? JSON.stringify(text) : `"${text}"`;
}

/** Sorting is skipped where it can be, since many objects are small and in order already. */
function sortedKeys(record: object): string[] {
  const keys = Object.keys(record);
  for (let at = 1; at < keys.length; at++) if ((keys[at - 1] ?? "") > (keys[at] ?? "")) return keys.sort();
  return keys;
}

function write(value: unknown, depth: number): string {
  if (typeof value === "string") return quote(value);
  if (typeof value !== "object" || value === null) {
    if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError("a number is out of range");
    return JSON.stringify(value ?? null);
  }
  if (depth >= MAX_NESTING) throw new RangeError(`it is nested more than ${MAX_NESTING} levels deep`);
  let members = "";
  let comma = "";
  if (Array.isArray(value)) {
    // The native writer is several times faster on a long list of versions, and writes text in the same way.
    if (value.length >= LONG_LIST && value.every((item) => typeof item === "string")) return JSON.stringify(value);
    for (const item of value) {
      members += comma + write(item, depth + 1);
      comma = ",";
    }
    return `[${members}]`;
  }
  const record = value as Record<string, unknown>;
  for (const key of sortedKeys(record)) {
    if (record[key] === undefined) continue;
    members += `${comma}${quote(key)}:${write(record[key], depth + 1)}`;
    comma = ",";
  }
  return `{${members}}`;
}
