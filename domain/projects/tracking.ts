// Follows a project's findings from one scan to the next: when each was first seen, when it was resolved, and what
// people should be told.
import { SEVERITIES, type Severity } from "../claims/severity.js";
import { groupBy } from "../common/lists.js";
import { preventsNoMatch } from "../coverage/doubt.js";
import { type Finding, isCleared, type Triage } from "../matching/findings.js";
import type { ScannedComponent } from "../scan/result.js";
import { type Deadlines, dueAt } from "./deadlines.js";
import { type FlawIds, isSameFlaw, packageIdentity } from "./triage.js";

/** What was known of a finding from one time on. */
export interface Standing {
  since: string;
  severity: Severity;
  kev: boolean;
  kevDueAt: string | null;
  state: Triage["state"];
  /** When its state ends by itself. */
  until?: string;
}

/** One flaw in one package of a project. It stays the same finding when the package moves to another affected version. */
export interface TrackedFinding extends FlawIds {
  package: string;
  name: string | null;
  version: string | null;
  purl: string | null;
  fixedIn: string | null;
  firstSeenAt: string;
  resolvedAt: string | null;
  /** Oldest first. */
  standings: Standing[];
}

export const PROJECT_KINDS = ["project_added", "project_finding", "project_kev", "project_reopened"] as const;

/** Something that people should hear about one finding of one project. */
export interface Notice extends Pick<Finding, "id" | "cves" | "severity" | "summary" | "fixedIn"> {
  kind: (typeof PROJECT_KINDS)[number];
  kev: boolean;
  name: string | null;
  version: string | null;
  projectVersion?: string;
}

export interface Tracking {
  time: string;
  /** Returns the date by which KEV wants a finding dealt with, if it has one. */
  kevDueAt: (finding: Finding) => string | null;
  /** Set when the data is older than that of the previous scan, so that a missing finding proves nothing. */
  isOlderData: boolean;
  /** Set when an inventory is one that cannot resolve any finding. */
  provesNothing: boolean;
}

interface Seen {
  component: ScannedComponent;
  finding: Finding;
}

/** From the state that needs most attention to the one that needs least. */
const BY_ATTENTION: Triage["state"][] = ["open", "affected", "under_investigation", "accepted", "not_affected"];

/** Returns a finding's state. What an uploaded VEX document clears counts as a decision that it does not apply. */
export function stateOf({ triage, vex, malicious }: Finding): Triage["state"] {
  const state = isCleared(vex) ? "not_affected" : (triage?.state ?? "open");
  // The gate never lets a malicious package pass.
  return malicious && !needsAttention(state) ? "open" : state;
}

export const needsAttention = (state: Triage["state"]): boolean => state !== "accepted" && state !== "not_affected";

/** Returns each flaw of each package once. Of several copies, the one that needs most attention counts. */
function distinctFindings(components: readonly ScannedComponent[]): Map<string, Seen[]> {
  const attention = ({ finding }: Seen): number => BY_ATTENTION.indexOf(stateOf(finding));
  const affected = components.filter(({ findings }) => findings.length > 0);
  const byPackage = [...groupBy(affected, packageIdentity)].map(([key, copies]): [string, Seen[]] => {
    const seen = copies.flatMap((component) => component.findings.map((finding) => ({ component, finding })));
    const byFlaw = [...groupBy(seen, ({ finding }) => finding.id).values()];
    return [key, byFlaw.map((same) => same.reduce((a, b) => (attention(b) < attention(a) ? b : a)))];
  });
  return new Map(byPackage);
}

function standingOf({ finding }: Seen, before: Standing | undefined, tracking: Tracking): Standing {
  // While KEV cannot tell, what it last said is kept. Otherwise its recovery would raise the alert again.
  const kev = finding.kev ?? before?.kev ?? false;
  const kevDueAt = finding.kev ? tracking.kevDueAt(finding) : ((kev ? before?.kevDueAt : null) ?? null);
  const { severity, triage } = finding;
  return { since: tracking.time, severity, kev, kevDueAt, state: stateOf(finding), until: triage?.until };
}

function kindOfNotice(before: Standing | undefined, now: Standing, { triage, exemption }: Finding) {
  if (!needsAttention(now.state) || (exemption && !now.kev)) return null;
  if (!before) return "project_finding";
  if (now.kev && !before.kev) return "project_kev";
  // A person who reopens a finding knows of it. Expiry, or another version of the package, happens by itself.
  const wasReopenedByPerson = triage?.at !== undefined && triage.reopened === undefined;
  return needsAttention(before.state) || wasReopenedByPerson ? null : "project_reopened";
}

const isSameStanding = (a: Standing, b: Standing): boolean =>
  a.severity === b.severity &&
  a.kev === b.kev &&
  a.kevDueAt === b.kevDueAt &&
  a.state === b.state &&
  a.until === b.until;

/** Takes out of some tracked findings the one that a finding continues. One with the same id goes first. */
function takeSame(byId: Map<string, TrackedFinding>, finding: Finding, stillSeen: ReadonlySet<string>) {
  const renamed = () => [...byId.values()].find((one) => !stillSeen.has(one.id) && isSameFlaw(one, finding));
  const same = byId.get(finding.id) ?? renamed();
  if (same) byId.delete(same.id);
  return same;
}

/** Returns a test of whether a finding that a scan lacks may still hold, because its package could not be checked. */
function mayStillHold(components: readonly ScannedComponent[], { isOlderData, provesNothing }: Tracking) {
  const unsure = components.filter(({ doubts = [] }) =>
    doubts.some((one) => preventsNoMatch(one) && one.kind !== "end_of_life"),
  );
  const unsurePackages = new Set(unsure.map(packageIdentity));
  const unplacedNames = new Set(unsure.filter(({ ecosystem }) => ecosystem === null).map(({ name }) => name));
  const present = new Set(isOlderData ? components.map((one) => `${packageIdentity(one)} ${one.version ?? ""}`) : []);
  return ({ package: key, name, version }: TrackedFinding): boolean =>
    provesNothing || unsurePackages.has(key) || unplacedNames.has(name) || present.has(`${key} ${version ?? ""}`);
}

/** Brings the tracked findings up to date with a scan. Returns them, with what is new to people. */
export function track(before: readonly TrackedFinding[], components: readonly ScannedComponent[], tracking: Tracking) {
  const findings = before.filter(({ resolvedAt }) => resolvedAt !== null);
  const notices: Notice[] = [];
  const open = before.filter(({ resolvedAt }) => resolvedAt === null);
  const unmatched = new Map(
    [...groupBy(open, (one) => one.package)].map(([key, some]) => [key, new Map(some.map((one) => [one.id, one]))]),
  );
  for (const [key, seenInPackage] of distinctFindings(components)) {
    const stillSeen = new Set(seenInPackage.map(({ finding }) => finding.id));
    for (const seen of seenInPackage) {
      const { name, version, purl, projectVersion } = seen.component;
      const { id, advisories, cves, fixedIn, summary } = seen.finding;
      const earlier = takeSame(unmatched.get(key) ?? new Map<string, TrackedFinding>(), seen.finding, stillSeen);
      const { firstSeenAt = tracking.time, standings: past = [] } = earlier ?? {};
      const last = past.at(-1);
      const now = standingOf(seen, last, tracking);
      const standings = last && isSameStanding(last, now) ? past : [...past, now];
      findings.push({
        id,
        advisories,
        cves,
        package: key,
        name,
        version,
        purl,
        fixedIn,
        firstSeenAt,
        resolvedAt: null,
        standings,
      });
      const kind = kindOfNotice(last, now, seen.finding);
      if (kind)
        notices.push({
          kind,
          id,
          cves,
          severity: now.severity,
          kev: now.kev,
          summary,
          fixedIn,
          name,
          version,
          projectVersion,
        });
    }
  }
  const holds = mayStillHold(components, tracking);
  for (const gone of [...unmatched.values()].flatMap((byId) => [...byId.values()]))
    findings.push(holds(gone) ? gone : { ...gone, resolvedAt: tracking.time });
  return { findings, notices };
}

/** Returns what was known of a finding at a time, or undefined if it was not open then. */
export function standingAt({ resolvedAt, standings }: TrackedFinding, time: string): Standing | undefined {
  if (resolvedAt !== null && resolvedAt <= time) return undefined;
  const standing = standings.findLast(({ since }) => since <= time);
  return standing?.until !== undefined && standing.until < time
    ? { ...standing, state: "open", until: undefined }
    : standing;
}

/** The findings that need attention, by severity and in all; and the number that people have settled. */
export type Counts = Record<Severity | "open" | "kev" | "overdue" | "settled", number>;

/** Counts the findings at a time. `nextChangeAt` is when a deadline or a decision next runs out. */
export function countsAt(findings: readonly TrackedFinding[], time: string, deadlines: Deadlines) {
  const bySeverity = Object.fromEntries(SEVERITIES.map((severity) => [severity, 0])) as Record<Severity, number>;
  const counts: Counts = { open: 0, ...bySeverity, kev: 0, overdue: 0, settled: 0 };
  const coming: string[] = [];
  for (const finding of findings) {
    const standing = standingAt(finding, time);
    if (!standing) continue;
    const { state, severity, kev, kevDueAt, until } = standing;
    if (until !== undefined) coming.push(until);
    if (!needsAttention(state)) {
      counts.settled++;
      continue;
    }
    counts.open++;
    counts[severity]++;
    if (kev) counts.kev++;
    const due = dueAt(finding.firstSeenAt, severity, kevDueAt, deadlines);
    if (due < time) counts.overdue++;
    else coming.push(due);
  }
  return { counts, nextChangeAt: coming.sort()[0] ?? null };
}
