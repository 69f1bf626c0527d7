// How the pack `packages` holds a package's advisories. A short list is one value. A long one, such as a kernel's, is
// split into pages by the hash of each advisory's key, so that a change to one advisory rewrites only its page.
import { keyHash } from "../../../buckets/pack/format.js";
import type { PackStack } from "../../../buckets/pack/stack.js";
import type { PackWriter } from "../../../buckets/pack/writer.js";
import { compareText, groupBy, isPresent } from "../../../domain/common/lists.js";
import { type PackageAdvisory, uniqueKey } from "../../../domain/matching/package-advisory.js";
import { DamagedFile } from "../../../buckets/storage/digests.js";

/** What one advisory now says about a package, by the advisory's key. Null means that it no longer names the package. */
export type PackageUpdate = [key: string, about: PackageAdvisory | null];

/** The value under a package's own key: its list, or how many advisories its pages hold. */
type Head = PackageAdvisory[] | { count: number };

const MAX_ADVISORIES_PER_PAGE = 256;

/** Returns 0 for a list that needs no pages. It depends on the count alone, so a rebuild gives the same values. */
function pageCount(advisories: number): number {
  return advisories <= MAX_ADVISORIES_PER_PAGE ? 0 : 2 ** Math.ceil(Math.log2(advisories / MAX_ADVISORIES_PER_PAGE));
}

const pagesOf = (count: number): number[] => Array.from({ length: pageCount(count) }, (_, page) => page);
const pageKey = (key: string, page: number): string => `\0${page} ${key}`;
const byId = (a: PackageAdvisory, b: PackageAdvisory): number => compareText(a.id, b.id);

/** Returns a package's advisories in the order of their ids, and the length of their JSON. */
export function readPackageList(pack: PackStack, key: string): { advisories: PackageAdvisory[]; characters: number } {
  const text = pack.text(key) ?? "[]";
  const head = JSON.parse(text) as Head;
  if (Array.isArray(head)) return { advisories: head, characters: text.length };

  let characters = 0;
  const advisories = pagesOf(head.count).flatMap((page) => {
    const pageText = pack.text(pageKey(key, page));
    if (pageText === null)
      throw new DamagedFile(`A page of the advisories of ${key} is missing. Run "vulnlake verify".`);
    characters += pageText.length;
    return JSON.parse(pageText) as PackageAdvisory[];
  });
  return { advisories: advisories.sort(byId), characters };
}

/** Returns the length of a list that is in pages, without reading them. Returns 0 for a shorter one. */
export function countIfPaged(pack: PackStack, key: string): number {
  const text = pack.text(key);
  return text?.startsWith("{") ? (JSON.parse(text) as { count: number }).count : 0;
}

function withUpdates(stored: PackageAdvisory[], updates: PackageUpdate[]): PackageAdvisory[] {
  const byKey = new Map([...stored.map((about): PackageUpdate => [uniqueKey(about), about]), ...updates]);
  return [...byKey.values()].filter(isPresent).sort(byId);
}

function writeWholeList(writer: PackWriter, key: string, advisories: PackageAdvisory[], countBefore: number): void {
  const pages = pagesOf(advisories.length);
  for (const page of pagesOf(countBefore).slice(pages.length)) writer.delete(pageKey(key, page));
  if (advisories.length === 0) writer.delete(key);
  else writer.put(key, JSON.stringify(pages.length === 0 ? advisories : { count: advisories.length }));

  if (pages.length === 0) return;
  const byPage = groupBy(advisories, (about) => keyHash(uniqueKey(about)) % pages.length);
  for (const page of pages) writer.put(pageKey(key, page), JSON.stringify(byPage.get(page) ?? []));
}

/** Rewrites only the pages that the updates touch. Writes nothing, and returns false, if the list needs other pages. */
function updatePages(
  pack: PackStack,
  writer: PackWriter,
  key: string,
  countBefore: number,
  updates: PackageUpdate[],
): boolean {
  const pages = pageCount(countBefore);
  let count = countBefore;
  const updatesByPage = groupBy(updates, ([advisory]) => keyHash(advisory) % pages);
  const changed = [...updatesByPage].map(([page, ofPage]) => {
    const stored = pack.json(pageKey(key, page)) as PackageAdvisory[];
    const advisories = withUpdates(stored, ofPage);
    count += advisories.length - stored.length;
    return { page, advisories };
  });
  if (pageCount(count) !== pages) return false;

  for (const { page, advisories } of changed) writer.put(pageKey(key, page), JSON.stringify(advisories));
  writer.put(key, JSON.stringify({ count }));
  return true;
}

export function updatePackageList(pack: PackStack, writer: PackWriter, key: string, updates: PackageUpdate[]): void {
  const head = (pack.json(key) ?? []) as Head;
  if (!Array.isArray(head) && updatePages(pack, writer, key, head.count, updates)) return;
  const stored = Array.isArray(head) ? head : readPackageList(pack, key).advisories;
  writeWholeList(writer, key, withUpdates(stored, updates), stored.length);
}
