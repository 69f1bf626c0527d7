// Scans the watched SBOMs again, and raises an event for each finding that is new.
import type { Advisory } from "../../../domain/claims/claims.js";
import { cveId, foldId } from "../../../domain/claims/ids.js";
import { isPresent } from "../../../domain/common/lists.js";
import { DAY, iso } from "../../../domain/common/time.js";
import { isCleared } from "../../../domain/matching/findings.js";
import { byPackage } from "../../../domain/matching/package-advisory.js";
import { type Exposure, exposureTo } from "../../../domain/scan/exposure.js";
import { gatherEvidence } from "../../cves/stored/evidence.js";
import { aliasGroup, findAdvisory } from "../../packages/advisories.js";
import { judgeSbom, scanSbom } from "../../scans/scan.js";
import { type ReadContext, requireAdvisories } from "../../status/coverage.js";
import type { Watch } from "./store.js";

const EVENTS_KEPT = 90 * DAY;

/** The watch after a scan. A further alias or notice of a known finding is no new finding. */
export function rescanned(context: ReadContext, watch: Watch): Watch {
  const known: Watch["known"] = {};
  const events = watch.events.filter((event) => context.now - Date.parse(event.observedAt) < EVENTS_KEPT);
  let { lastEvent } = watch;
  for (const { purl, name, version, findings } of scanSbom(context, watch.sbom, { vex: watch.vex }).components) {
    for (const finding of findings.filter(({ vex }) => !isCleared(vex))) {
      const keyOf = (id: string): string => `${purl ?? ""} ${id}`;
      // Several findings can share a notice, so each also has a key of its own.
      const ownKey = keyOf(`finding ${finding.id}`);
      if (ownKey in known) continue;
      const byAdvisory = finding.advisories.map((id) => watch.known[keyOf(id)]).filter(isPresent);
      const wasInKev = watch.known[ownKey] ?? byAdvisory.includes(true);
      const isNew = byAdvisory.length === 0;
      if (isNew || (finding.kev && !wasInKev)) {
        const detail = { watch: watch.name, purl, name, version, finding };
        const { id, severity } = finding;
        events.push({
          seq: ++lastEvent,
          kind: isNew ? "watch_finding" : "watch_kev",
          observedAt: iso(context.now),
          id,
          severity,
          detail,
        });
      }
      // While KEV cannot tell, what was known stands, or its recovery would raise the event again.
      const isInKev = finding.kev ?? wasInKev;
      known[ownKey] = isInKev;
      for (const id of finding.advisories) known[keyOf(id)] ||= isInKev;
    }
  }
  return { ...watch, generation: context.generation.number, known, lastEvent, events };
}

/** All the ids of a flaw in upper case, or null when no advisory ties it to a package. */
function idsOfFlaw({ generation }: ReadContext, id: string): Set<string> | null {
  const cve = cveId(id);
  const namesAPackage = (advisory: Advisory): boolean =>
    [...byPackage(advisory).values()].some(
      (about) => about.withdrawn === null && (cve === null || about.cves.includes(cve)),
    );
  if (cve !== null)
    return gatherEvidence(generation, cve).mentions.some(({ advisory }) => namesAPackage(advisory))
      ? new Set([cve])
      : null;
  const group = aliasGroup(generation, id);
  const ids = group ? [group.id, ...group.aliases] : [];
  const advisories = ids.flatMap((one) => findAdvisory(generation, one)?.advisory ?? []);
  return advisories.some(namesAPackage) ? new Set(ids.map(foldId)) : null;
}

/** Each watch's exposure to a CVE or an advisory. Null when no SBOM can be matched against it. */
export function watchedExposure(
  context: ReadContext,
  watches: readonly Watch[],
  id: string,
): (Exposure & { watch: string })[] | null {
  requireAdvisories(context);
  const ids = idsOfFlaw(context, id);
  return (
    ids &&
    watches.map(({ name, sbom, vex }) => ({ watch: name, ...exposureTo(ids, judgeSbom(context, sbom, { vex })) }))
  );
}
