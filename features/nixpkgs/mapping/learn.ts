// Learns the precedents from the CVEs' subjects. It runs before any CVE is mapped.
import { precedentsSetBy } from "../../../domain/nixpkgs/identity/precedents.js";
import { restoreSubject, type SubjectSummary } from "../../../domain/nixpkgs/identity/subject.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { attributesWithKey } from "./attributes.js";
import { profileFinder } from "./finder.js";
import { readAllPrecedents, type StoredPrecedent } from "./precedents.js";

/** Selects every CVE, or only those that have changed since the last run. */
export type CveSelection = "all" | "changed";

/** Streams CVEs, each with its `SubjectSummary` as JSON, or with null if it cannot concern any package. */
export type SubjectReader = (which: CveSelection) => AsyncIterable<{ cve: string; summary: string | null }>;

const idOf = ({ key, attribute }: Pick<StoredPrecedent, "key" | "attribute">): string => `${attribute} ${key}`;

/** Adds a precedent. The lowest CVE id that shows it is kept, so that the order of ingests does not matter. */
function addPrecedent(known: Map<string, StoredPrecedent>, precedent: StoredPrecedent): void {
  const earlier = known.get(idOf(precedent));
  if (!earlier || precedent.cve < earlier.cve) known.set(idOf(precedent), precedent);
}

/** Returns the precedents that some CVEs set, and the ids of all the CVEs that were read. */
async function learnFrom(generation: Generation, subjects: ReturnType<SubjectReader>) {
  const nearby = profileFinder(generation, (key) => attributesWithKey(generation, key));
  const learned = new Map<string, StoredPrecedent>();
  const read = new Set<string>();
  for await (const { cve, summary } of subjects) {
    read.add(cve);
    if (summary === null) continue;
    const subject = restoreSubject(JSON.parse(summary) as SubjectSummary);
    for (const [key, attribute] of precedentsSetBy(subject, nearby)) addPrecedent(learned, { key, attribute, cve });
  }
  return { learned, read };
}

/**
 * Adds what the changed CVEs show to the stored precedents. Returns null if one of them no longer shows a precedent
 * that it set. All CVEs must then be read, because another may still show it.
 */
async function learnIncrementally(generation: Generation, stored: StoredPrecedent[], readSubjects: SubjectReader) {
  const { learned, read } = await learnFrom(generation, readSubjects("changed"));
  const isWithdrawn = (precedent: StoredPrecedent): boolean =>
    read.has(precedent.cve) && learned.get(idOf(precedent))?.cve !== precedent.cve;
  if (stored.some(isWithdrawn)) return null;
  for (const precedent of stored) addPrecedent(learned, precedent);
  return learned;
}

/** Returns the current precedents, and the keys whose precedents have changed. `fromScratch` reads every CVE again. */
export async function learnPrecedents(
  generation: Generation,
  readSubjects: SubjectReader,
  fromScratch: boolean,
): Promise<{ precedents: StoredPrecedent[]; changedKeys: string[] }> {
  const stored = readAllPrecedents(generation);
  const extended = fromScratch ? null : await learnIncrementally(generation, stored, readSubjects);
  const current = extended ?? (await learnFrom(generation, readSubjects("all"))).learned;
  const before = new Map(stored.map((precedent) => [idOf(precedent), precedent]));
  const changed = [...stored, ...current.values()].filter(
    (one) => before.get(idOf(one))?.cve !== current.get(idOf(one))?.cve,
  );
  return { precedents: [...current.values()], changedKeys: [...new Set(changed.map(({ key }) => key))] };
}
