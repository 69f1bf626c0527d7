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

const EVENT_RETENTION = 90 * DAY;

/**
 * Scans a watch's SBOM, and returns the watch with an event for each finding that is new or newly in KEV. A finding
 * that has only gained an alias or a distribution's notice is not new.
 */
export function rescanned(context: ReadContext, watch: Watch): Watch {
  const known: Watch["known"] = {};
  const events = watch.events.filter((event) => context.now - Date.parse(event.observedAt) < EVENT_RETENTION);
  let { lastEvent } = watch;
  for (const { purl, name, version, findings } of scanSbom(context, watch.sbom, { vex: watch.vex }).components) {
    for (const finding of findings.filter(({ vex }) => !isCleared(vex))) {
      const keyOf = (id: string): string => `${purl ?? ""} ${id}`;
      // Several findings can share a distribution's notice, so each also has a key of its own.
      const ownKey = keyOf(`finding ${finding.id}`);
      if (ownKey in known) continue;
      const earlierKevFlags = finding.advisories.map((id) => watch.known[keyOf(id)]).filter(isPresent);
      const wasInKev = watch.known[ownKey] ?? earlierKevFlags.includes(true);
      const isNew = earlierKevFlags.length === 0;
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
      // While KEV is unavailable the earlier value is kept. Otherwise its recovery would raise the event again.
      const isInKev = finding.kev ?? wasInKev;
      known[ownKey] = isInKev;
      for (const id of finding.advisories) known[keyOf(id)] ||= isInKev;
    }
  }
  return { ...watch, generation: context.generation.number, known, lastEvent, events };
}

/** Returns all the ids of a flaw in upper case, or null when no advisory ties it to a package. */
function readFlawIds({ generation }: ReadContext, id: string): Set<string> | null {
  const cve = cveId(id);
  const namesAPackage = (advisory: Advisory): boolean =>
    [...byPackage(advisory).values()].some(
      (about) => about.withdrawn === null && (cve === null || about.cves.includes(cve)),
    );
  if (cve !== null) {
    const { mentions } = gatherEvidence(generation, cve);
    return mentions.some(({ advisory }) => namesAPackage(advisory)) ? new Set([cve]) : null;
  }
  const group = aliasGroup(generation, id);
  const ids = group ? [group.id, ...group.aliases] : [];
  const advisories = ids.flatMap((one) => findAdvisory(generation, one)?.advisory ?? []);
  return advisories.some(namesAPackage) ? new Set(ids.map(foldId)) : null;
}

/** Returns each watch's exposure to a CVE or an advisory, or null when no SBOM can be matched against it. */
export function watchedExposure(
  context: ReadContext,
  watches: readonly Watch[],
  id: string,
): (Exposure & { watch: string })[] | null {
  requireAdvisories(context);
  const ids = readFlawIds(context, id);
  if (!ids) return null;
  return watches.map(({ name, sbom, vex }) => ({ watch: name, ...exposureTo(ids, judgeSbom(context, sbom, { vex })) }));
}
