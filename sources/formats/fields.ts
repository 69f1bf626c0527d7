// Readers for the shapes that several upstreams share.
import type { Reference } from "../../domain/claims/claims.js";
import { objects, text, texts } from "../../domain/common/json.js";

/** Returns the English text from a list of `{lang, value}`, or the first text when none is English. */
export function english(translations: unknown): string | null {
  const all = objects(translations).filter(({ value }) => text(value) !== null);
  return text((all.find(({ lang }) => /^en/i.test(text(lang) ?? "")) ?? all[0])?.value);
}

/** Reads a list of references. Each URL is returned once, with the name and tags of its first mention. */
export function referencesOf(references: unknown): Reference[] {
  const byUrl = new Map<string, Reference>();
  for (const reference of objects(references)) {
    const url = text(reference.url);
    const tags = texts(reference.tags ?? [reference.type]);
    if (url !== null && !byUrl.has(url)) byUrl.set(url, { url, name: text(reference.name), tags });
  }
  return [...byUrl.values()];
}
