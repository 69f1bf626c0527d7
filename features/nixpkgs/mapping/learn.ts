// Works out the precedents from the CVEs' subjects, before any CVE is mapped.
import { precedentsSetBy } from "../../../domain/nixpkgs/identity/precedents.js";
import { restoreSubject, type SubjectSummary } from "../../../domain/nixpkgs/identity/subject.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { attributesWithKey } from "./attributes.js";
import { profileFinder } from "./finder.js";
import { allPrecedents, type StoredPrecedent } from "./precedents.js";

/** Streams the CVEs that may concern a package, each with its `SubjectSummary` as JSON: all, or only the changed ones. */
export type SubjectReader = (which: "all" | "changed") => AsyncIterable<{ cve: string; summary: string | null }>;

const idOf = ({ key, attribute }: Pick<StoredPrecedent, "key" | "attribute">): string => `${attribute} ${key}`;

/** Keeps the lowest CVE id for each precedent, so that the result does not depend on the order of ingests. */
function add(known: Map<string, StoredPrecedent>, precedent: StoredPrecedent): void {
  const earlier = known.get(idOf(precedent));
  if (!earlier || precedent.cve < earlier.cve) known.set(idOf(precedent), precedent);
}

async function learnFrom(generation: Generation, subjects: ReturnType<SubjectReader>) {
  const nearby = profileFinder(generation, (key) => attributesWithKey(generation, key));
  const learned = new Map<string, StoredPrecedent>();
  const read = new Set<string>();
  for await (const { cve, summary } of subjects) {
    read.add(cve);
    const set = summary === null ? [] : precedentsSetBy(restoreSubject(JSON.parse(summary) as SubjectSummary), nearby);
    for (const [key, attribute] of set) add(learned, { key, attribute, cve });
  }
  return { learned, read };
}

/** Adds what the changed CVEs show. Null if one of them no longer shows what it did, since another CVE may. */
async function extend(generation: Generation, held: StoredPrecedent[], readSubjects: SubjectReader) {
  const { learned, read } = await learnFrom(generation, readSubjects("changed"));
  const isWithdrawn = (precedent: StoredPrecedent): boolean =>
    read.has(precedent.cve) && learned.get(idOf(precedent))?.cve !== precedent.cve;
  if (held.some(isWithdrawn)) return null;
  for (const precedent of held) add(learned, precedent);
  return learned;
}

/** The precedents as they stand now, and the keys whose precedents have changed. `anew` reads every CVE again. */
export async function learnPrecedents(
  generation: Generation,
  readSubjects: SubjectReader,
  anew: boolean,
): Promise<{ precedents: StoredPrecedent[]; changedKeys: string[] }> {
  const held = allPrecedents(generation);
  const extended = anew ? null : await extend(generation, held, readSubjects);
  const now = extended ?? (await learnFrom(generation, readSubjects("all"))).learned;
  const before = new Map(held.map((precedent) => [idOf(precedent), precedent]));
  const changed = [...held, ...now.values()].filter((one) => before.get(idOf(one))?.cve !== now.get(idOf(one))?.cve);
  return { precedents: [...now.values()], changedKeys: [...new Set(changed.map(({ key }) => key))] };
}
