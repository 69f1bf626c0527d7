// The SBOMs that an operator watches, and the events that they raise.
import type { Bucket } from "../buckets/bucket.js";
import { PrivateDocument } from "../buckets/private.js";
import { sha256 } from "../domain/canonical-json.js";
import type { Advisory } from "../domain/claims.js";
import { cveId, foldId } from "../domain/ids.js";
import { isPresent } from "../domain/lists.js";
import { byPackage } from "../domain/packages/affected.js";
import { type Finding, isCleared } from "../domain/packages/findings.js";
import type { VexStatement } from "../domain/policy/vex/statement.js";
import type { Sbom } from "../domain/sbom/component.js";
import { type Exposure, exposureTo } from "../domain/scan/exposure.js";
import type { Severity } from "../domain/severity.js";
import { DAY, iso } from "../domain/time.js";
import { aliasGroup, findAdvisory } from "./answers/advisories.js";
import { requireLoaded, type View } from "./answers/coverage.js";
import { judgeSbom, scanSbom } from "./answers/scan.js";
import { gatherEvidence } from "./evidence.js";

export const WATCH_KINDS = ["watch_finding", "watch_kev"] as const;

export interface WatchEvent {
  seq: number;
  kind: (typeof WATCH_KINDS)[number];
  observedAt: string;
  id: string;
  severity: Severity;
  detail: { watch: string; purl: string | null; name: string | null; version: string | null; finding: Finding };
}

export interface Watch {
  /** New for each `watch add`, so that a cursor of an earlier watch with this name does not apply. */
  uid: string;
  name: string;
  sbom: Sbom;
  vex: VexStatement[];
  generation: number;
  /** Whether each finding was in KEV, by component and advisory. */
  known: Record<string, boolean | undefined>;
  lastEvent: number;
  events: WatchEvent[];
}

const EVENTS_KEPT = 90 * DAY;

export const watchDocument = (bucket: Bucket, name: string) =>
  new PrivateDocument<Watch>(bucket, `watches/${sha256(name).slice(0, 16)}`);

export async function allWatches(bucket: Bucket): Promise<Watch[]> {
  return (
    await Promise.all((await PrivateDocument.allIn<Watch>(bucket, "watches")).map((document) => document.read()))
  ).filter(isPresent);
}

/** The watch after a scan. A further alias or notice of a known finding is no new finding. */
export function rescanned(view: View, watch: Watch): Watch {
  const known: Watch["known"] = {};
  const events = watch.events.filter((event) => view.now - Date.parse(event.observedAt) < EVENTS_KEPT);
  let { lastEvent } = watch;
  for (const { purl, name, version, findings } of scanSbom(view, watch.sbom, { vex: watch.vex }).components) {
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
          observedAt: iso(view.now),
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
  return { ...watch, generation: view.snapshot.generation, known, lastEvent, events };
}

/** All the ids of a flaw in upper case, or null when no advisory ties it to a package. */
function idsOfFlaw({ snapshot }: View, id: string): Set<string> | null {
  const cve = cveId(id);
  const namesAPackage = (advisory: Advisory): boolean =>
    [...byPackage(advisory).values()].some(
      (about) => about.withdrawn === null && (cve === null || about.cves.includes(cve)),
    );
  if (cve !== null)
    return gatherEvidence(snapshot, cve).mentions.some(({ advisory }) => namesAPackage(advisory))
      ? new Set([cve])
      : null;
  const group = aliasGroup(snapshot, id);
  const ids = group ? [group.id, ...group.aliases] : [];
  const advisories = ids.flatMap((one) => findAdvisory(snapshot, one)?.advisory ?? []);
  return advisories.some(namesAPackage) ? new Set(ids.map(foldId)) : null;
}

/** Each watch's exposure to a CVE or an advisory. Null when no SBOM can be matched against it. */
export function watchedExposure(
  view: View,
  watches: readonly Watch[],
  id: string,
): (Exposure & { watch: string })[] | null {
  requireLoaded(view, "osv");
  const ids = idsOfFlaw(view, id);
  return (
    ids && watches.map(({ name, sbom, vex }) => ({ watch: name, ...exposureTo(ids, judgeSbom(view, sbom, { vex })) }))
  );
}
