import { cveId } from "../../domain/claims/ids.js";
import { readDocument } from "../../features/cves/stored/read.js";
import { advisoriesNaming, findAdvisory, knownUnder } from "../../features/packages/advisories.js";
import type { ReadContext } from "../../features/status/coverage.js";

/** Tells whether an id has a page. Records name many ids that the store lacks, and those must not become links. */
export function hasPage({ generation }: ReadContext, id: string): boolean {
  if (cveId(id) !== null) return readDocument(generation, id) !== null || advisoriesNaming(generation, id).length > 0;
  return findAdvisory(generation, id) !== null || knownUnder(generation, id).length > 0;
}
