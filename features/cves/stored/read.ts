// Reads a CVE's document and facts. The stored ones hold only public data, because they are part of every export. So
// a CVE that a confidential advisory names is derived when it is asked for, from all its records.
import { LRUCache } from "lru-cache";
import { readConfidentialLinks, readLinks } from "../../../warehouse/datasets/links.js";
import { type Generation, perGeneration } from "../../../warehouse/generations/generation.js";
import { DOCUMENTS, FACTS } from "./datasets.js";
import { deriveCve, type DerivedCve, documentText, hasFacts } from "./derive.js";
import { type CveDocument } from "./document.js";
import type { DossierFacts } from "./facts.js";
import { parseDocumentValue, preparedDocuments } from "./prepared.js";
import { DamagedFile } from "../../../buckets/storage/digests.js";

/** Few CVEs are derived on request, and one answer reads each of them several times. */
const derivedOnRequest = perGeneration(
  (generation) =>
    new LRUCache<string, DerivedCve>({
      max: 200,
      memoMethod: (id) => deriveCve(generation, id, readLinks(generation, "cve", id)),
    }),
);

function deriveIfConfidential(generation: Generation, id: string): DerivedCve | null {
  return readConfidentialLinks(generation, "cve", id).length > 0 ? derivedOnRequest(generation).memo(id) : null;
}

function readDocumentValue(generation: Generation, id: string): Buffer | null {
  const prepared = preparedDocuments.get(generation);
  try {
    if (prepared) return prepared.pack.get(id);
  } catch (error) {
    if (!(error instanceof DamagedFile)) throw error;
    prepared?.onDamage();
  }
  return generation.pack(DOCUMENTS).get(id);
}

/** Returns a CVE's document, or null if no record describes it and no advisory names it. */
export function readDocument(generation: Generation, id: string): CveDocument | null {
  const derived = deriveIfConfidential(generation, id);
  const derivedText = derived && documentText(derived);
  const bytes = derivedText === null ? readDocumentValue(generation, id) : Buffer.from(derivedText);
  return bytes && parseDocumentValue(id, bytes);
}

/** Returns what a dossier needs beyond the document, or null if no source knows the CVE. */
export function readFacts(generation: Generation, id: string): DossierFacts | null {
  const derived = deriveIfConfidential(generation, id);
  if (derived && hasFacts(derived)) return structuredClone(derived.facts);
  return generation.pack(FACTS).json(id) as DossierFacts | null;
}
