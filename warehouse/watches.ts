// The SBOMs that an operator watches, and the events that they raise.
import type { Bucket } from "../buckets/bucket.js";
import { PrivateDocument } from "../buckets/private.js";
import { sha256 } from "../domain/canonical-json.js";
import { isPresent } from "../domain/lists.js";
import { byPackage } from "../domain/packages/affected.js";
import type { Finding } from "../domain/packages/findings.js";
import type { Sbom } from "../domain/sbom/component.js";
import { isCleared, type VexStatement } from "../domain/sbom/vex.js";
import type { Severity } from "../domain/severity.js";
import { DAY, iso } from "../domain/time.js";
import { requireLoaded, type View } from "./answers/coverage.js";
import { scanSbom } from "./answers/scan.js";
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

/** The watch after a scan. A further alias of a known finding is no new finding. */
export function rescanned(view: View, watch: Watch): Watch {
  const [known, observedAt] = [{} as Watch["known"], iso(view.now)];
  const events = watch.events.filter((event) => view.now - Date.parse(event.observedAt) < EVENTS_KEPT);
  let { lastEvent } = watch;
  for (const { purl, name, version, findings } of scanSbom(view, watch.sbom, { vex: watch.vex }).components) {
    for (const finding of findings.filter(({ vex }) => !isCleared(vex))) {
      const keys = finding.advisories.map((id) => `${purl ?? ""} ${id}`);
      const before = keys.map((key) => known[key] ?? watch.known[key]).filter(isPresent);
      const kind = before.length === 0 ? "watch_finding" : finding.kev && !before.includes(true) ? "watch_kev" : null;
      if (kind)
        events.push({
          seq: ++lastEvent,
          kind,
          observedAt,
          id: finding.id,
          severity: finding.severity,
          detail: { watch: watch.name, purl, name, version, finding },
        });
      for (const key of keys) known[key] = finding.kev === true;
    }
  }
  return { ...watch, generation: view.snapshot.generation, known, lastEvent, events };
}

/** Null when no advisory ties the CVE to a package, so that no SBOM can be matched against it. */
export function watchedExposure(view: View, watches: readonly Watch[], cve: string) {
  requireLoaded(view, "osv");
  const naming = gatherEvidence(view.snapshot, cve).mentions.filter(({ advisory }) =>
    [...byPackage(advisory).values()].some((about) => about.withdrawn === null && about.cves.includes(cve)),
  );
  if (naming.length === 0) return null;
  return watches.map(({ name, sbom, vex }) => {
    const { components, summary } = scanSbom(view, sbom, { vex });
    const affected = components.flatMap(({ purl, findings }) =>
      findings
        .filter(({ cves }) => cves.includes(cve))
        .map(({ id, fixedIn, vex: mark }) => ({ purl, advisory: id, fixedIn, vex: mark?.status })),
    );
    return { watch: name, affected, notChecked: summary.notChecked };
  });
}
