import { CANDIDATE_NOTE } from "../../../domain/pkgset/packages.js";
import { recordKey } from "../../../domain/wire-names.js";
import type { DossierFacts } from "../../cve-facts.js";
import { channelsMark, mapCursorOf, mappingOf } from "../../pkgset/state.js";
import { perSnapshot } from "../../snapshot.js";
import { wasLoaded, type View } from "../coverage.js";
import type { Reach } from "./reach.js";

const isMappedToDate = perSnapshot(({ manifest }) => mapCursorOf(manifest)?.channels === channelsMark(manifest));

/** A list is null where it could not be told. While the mapping is `pending`, the candidates are those of the run before. */
export function pkgsetOf(
  { snapshot }: View,
  id: string,
  { issues, generation }: DossierFacts,
  { unreached }: Pick<Reach, "unreached">,
) {
  const cursor = mapCursorOf(snapshot.manifest);
  const mapping = !wasLoaded(snapshot.manifest, "pkgset")
    ? "not_loaded"
    : cursor && isMappedToDate(snapshot) && generation <= cursor.generation
      ? "current"
      : "pending";
  const stored = mappingOf(snapshot, id);
  const told = mapping === "current" && !unreached.includes("pkgset");
  return {
    trackerIssues: issues.length === 0 && unreached.includes(recordKey("tracker")) ? null : issues,
    mapping,
    candidates: stored?.candidates.length ? stored.candidates : told ? [] : null,
    nameOnlySkipped: stored?.nameOnlySkipped ?? (told ? 0 : null),
    dismissed: stored?.dismissed.length ? stored.dismissed : undefined,
    note: stored?.candidates.length ? CANDIDATE_NOTE : undefined,
  };
}
