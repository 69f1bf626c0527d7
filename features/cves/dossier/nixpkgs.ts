import { CANDIDATE_NOTE } from "../../../domain/nixpkgs/packages.js";
import { type Generation, perGeneration } from "../../../warehouse/generations/generation.js";
import { channelFilesHash, mapCursor, readMapping } from "../../nixpkgs/mapping/state.js";
import { type ReadContext, wasLoaded } from "../../status/coverage.js";
import { wireName } from "../../wire/names.js";
import type { DossierFacts } from "../stored/facts.js";
import type { CveCoverage } from "./coverage.js";

const hasMappedCurrentChannels = perGeneration(
  ({ manifest }) => mapCursor(manifest)?.channels === channelFilesHash(manifest),
);

/** Says whether the mapping to Nixpkgs has seen the current channels, and a CVE's records up to `changedIn`. */
function mappingState(generation: Generation, changedIn: number) {
  if (!wasLoaded(generation.manifest, "pkgset")) return "not_loaded";
  const cursor = mapCursor(generation.manifest);
  return cursor && hasMappedCurrentChannels(generation) && changedIn <= cursor.generation ? "current" : "pending";
}

/**
 * Reads the part of a dossier about Nixpkgs. A list is null where an empty one would prove nothing. While the mapping
 * is `pending`, the candidates are those of its previous run.
 */
export function readNixpkgsBlock(
  { generation }: ReadContext,
  id: string,
  { issues, generation: changedIn }: DossierFacts,
  { unreached }: Pick<CveCoverage, "unreached">,
) {
  const mapping = mappingState(generation, changedIn);
  const stored = readMapping(generation, id);
  const isConclusive = mapping === "current" && !unreached.includes("pkgset");
  const candidates = stored?.candidates ?? [];
  return {
    trackerIssues: issues.length === 0 && unreached.includes(wireName("tracker")) ? null : issues,
    mapping,
    candidates: candidates.length > 0 || isConclusive ? candidates : null,
    nameOnlySkipped: stored?.nameOnlySkipped ?? (isConclusive ? 0 : null),
    dismissed: stored?.dismissed.length ? stored.dismissed : undefined,
    note: candidates.length > 0 ? CANDIDATE_NOTE : undefined,
  };
}
