// Cuts an answer down to a size, and counts what it leaves out.
import { isObject, object } from "../../domain/common/json.js";
import { shorten } from "../../domain/common/text.js";

/** How many items are left out of each list, by its path, as in `packages[].flaws`. */
export type LeftOut = Record<string, number>;

const MAX_BRIEF_BYTES = 4000;

/** Ever tighter limits: on the items of a list, on those of a list inside a list, and on the length of a text. */
const LIMITS = [60, 40, 25, 20, 16, 13, 10, 8, 6, 5, 4, 3, 2, 1, 0].map((items) => ({
  items,
  innerItems: Math.min(items, 4),
  characters: items > 3 ? 300 : 120,
}));

function cut(value: unknown, limits: (typeof LIMITS)[number], path: string, leftOut: LeftOut): unknown {
  if (typeof value === "string") return shorten(value, limits.characters);
  if (Array.isArray(value)) {
    const kept = value.slice(0, path.includes("[]") ? limits.innerItems : limits.items);
    if (kept.length < value.length) leftOut[path] = (leftOut[path] ?? 0) + value.length - kept.length;
    return kept.map((item) => cut(item, limits, `${path}[]`, leftOut));
  }
  if (!isObject(value)) return value;
  const members = Object.entries(value).map(([name, member]) => [
    name,
    cut(member, limits, path ? `${path}.${name}` : name, leftOut),
  ]);
  return Object.fromEntries(members);
}

/**
 * Returns the verdict with as much of the data as fits. The lists must have their most important items first. The
 * caveats are what the full answer says beside its data, such as its doubts, and their lists keep at least one item.
 */
export function briefAnswer(verdict: string, data: unknown, filteredOut: LeftOut, caveats: object = {}): string {
  const opening = { verdict: shorten(verdict, 600), success: true, detail: "brief" };
  for (const limits of LIMITS) {
    const leftOut = { ...filteredOut };
    const keptCaveats = object(cut(caveats, { ...limits, items: Math.max(limits.items, 1) }, "", leftOut));
    const text = JSON.stringify({ ...opening, ...keptCaveats, data: cut(data, limits, "", leftOut), leftOut });
    if (Buffer.byteLength(text) <= MAX_BRIEF_BYTES) return text;
  }
  return JSON.stringify({ ...opening, leftOut: { data: 1 } });
}
