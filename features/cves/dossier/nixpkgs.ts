import { CANDIDATE_NOTE } from "../../../domain/nixpkgs/packages.js";
import { perGeneration } from "../../../warehouse/generations/generation.js";
import { channelFilesHash, mapCursor, readMapping } from "../../nixpkgs/mapping/state.js";
import { type ReadContext, wasLoaded } from "../../status/coverage.js";
import { wireName } from "../../wire/names.js";
import type { DossierFacts } from "../stored/facts.js";
import type { CveCoverage } from "./coverage.js";

const isMappedToDate = perGeneration(({ manifest }) => mapCursor(manifest)?.channels === channelFilesHash(manifest));

/** A list is null where it could not be told. While the mapping is `pending`, the candidates are those of the run before. */
export function readNixpkgsBlock(
  { generation }: ReadContext,
  id: string,
  { issues, generation: generationNumber }: DossierFacts,
  { unreached }: Pick<CveCoverage, "unreached">,
) {
  const cursor = mapCursor(generation.manifest);
  const mapping = !wasLoaded(generation.manifest, "pkgset")
    ? "not_loaded"
    : cursor && isMappedToDate(generation) && generationNumber <= cursor.generation
      ? "current"
      : "pending";
  const stored = readMapping(generation, id);
  const told = mapping === "current" && !unreached.includes("pkgset");
  return {
    trackerIssues: issues.length === 0 && unreached.includes(wireName("tracker")) ? null : issues,
    mapping,
    candidates: stored?.candidates.length ? stored.candidates : told ? [] : null,
    nameOnlySkipped: stored?.nameOnlySkipped ?? (told ? 0 : null),
    dismissed: stored?.dismissed.length ? stored.dismissed : undefined,
    note: stored?.candidates.length ? CANDIDATE_NOTE : undefined,
  };
}
