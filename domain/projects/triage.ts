// Triage: what people have decided about a project's findings. The log only grows, and each finding's state is worked
// out from it, for today or for any earlier time.
import { badRequest } from "../common/errors.js";
import type { JsonObject } from "../common/json.js";
import { groupBy } from "../common/lists.js";
import type { Finding, Triage, VexMark } from "../matching/findings.js";
import { isCleared, TRIAGE_STATES } from "../matching/findings.js";
import { packageKey, splitEcosystem } from "../matching/ecosystems/ecosystems.js";
import { justificationOf, JUSTIFICATIONS } from "../policy/vex/statement.js";
import type { ScannedComponent } from "../scan/result.js";
import { readChoice, readComingTime, readComment, readLine } from "./text.js";
import { instantOrEndOfDay } from "../common/time.js";

/** The ids of a flaw. They grow over time, as advisories gain aliases. */
export type FlawIds = Pick<Finding, "id" | "advisories" | "cves">;

/** What one person changed about one finding. Each member that is left out stays as it was. */
export interface Decision {
  state?: Triage["state"];
  justification?: string;
  until?: string;
  /** Null takes the assignee away. */
  assignee?: string | null;
  comment?: string;
}

export interface TriageEntry extends Decision {
  at: string;
  by: string;
  flaw: FlawIds;
  /** Whether the flaw was in KEV when this was decided. */
  wasInKev: boolean;
  /** The package's `packageIdentity`. */
  package: string;
  packageName: string | null;
  packageVersion: string | null;
}

type Package = Pick<ScannedComponent, "ecosystem" | "name" | "purl">;

/** Returns what stays the same across a package's versions, and across the ways in which generators write its purl. */
export function packageIdentity({ ecosystem, name, purl }: Package): string {
  return packageKey(splitEcosystem(ecosystem ?? "").ecosystem, name ?? purl ?? "");
}

/** Tells whether two findings are about one flaw. Several flaws can share a notice, so their CVEs must agree too. */
export function isSameFlaw(a: FlawIds, b: FlawIds): boolean {
  if (a.id === b.id) return true;
  if (a.cves.length > 0 && b.cves.length > 0) return a.cves.some((cve) => b.cves.includes(cve));
  return a.advisories.some((id) => b.advisories.includes(id));
}

/** Tells whether a decision covers a finding. It does not cover a CVE that a notice has gained since. */
function covers({ flaw }: TriageEntry, finding: Finding): boolean {
  return isSameFlaw(flaw, finding) && (flaw.cves.length === 0 || finding.cves.every((cve) => flaw.cves.includes(cve)));
}

/** Returns why a decision no longer holds, or undefined if it does. */
function whyReopened({ state, until, wasInKev }: TriageEntry, { kev }: Finding, time: string): Triage["reopened"] {
  if (state !== "accepted" && state !== "not_affected") return undefined;
  if (kev && !wasInKev) return "kev";
  return until !== undefined && until < time ? "expired" : undefined;
}

function triageOf(entries: readonly TriageEntry[], finding: Finding, time: string): Triage {
  const decision = entries.findLast(({ state }) => state !== undefined);
  const reopened = decision && whyReopened(decision, finding, time);
  const inForce = reopened ? undefined : decision;
  return {
    state: inForce?.state ?? "open",
    justification: inForce?.justification,
    until: inForce?.until,
    reopened,
    by: decision?.by,
    at: decision?.at,
    assignee: entries.findLast(({ assignee }) => assignee !== undefined)?.assignee ?? undefined,
    comment: entries.findLast(({ comment }) => comment)?.comment,
  };
}

/** How an exported statement says when a decision ends, for which neither format has a field. */
const END_DATE_IN_TEXT = /^(Accepted|Not affected) until (\d{4}-\d\d-\d\d)\. ?/;

/** Returns a decision as VEX states it. An accepted risk is one by which the product is affected. */
function asVex({ state, until, justification, comment }: Triage): VexMark | undefined {
  if (state === "open") return undefined;
  const ending = until && `${state === "accepted" ? "Accepted" : "Not affected"} until ${until.slice(0, 10)}.`;
  const detail = [ending, comment].filter(Boolean).join(" ") || null;
  return { status: state === "accepted" ? "affected" : state, justification: justification ?? null, detail };
}

/** Generators differ in whether they write `v1.2.3`, `go1.2.3` or `1.2.3`. */
const plainVersion = (version: string | null): string => version?.replace(/^(v|go)(?=\d)/, "") ?? "";

/**
 * Returns the entries that count for one version of a package. From other versions the assignee carries over, and so
 * does a decision that the finding still needs work. One that settles it does not.
 */
function entriesForVersion(entries: readonly TriageEntry[], version: string | null): TriageEntry[] {
  const isOwn = ({ packageVersion }: TriageEntry): boolean => plainVersion(packageVersion) === plainVersion(version);
  const others = entries.filter((entry) => !isOwn(entry));
  const lastState = others.findLast(({ state }) => state !== undefined)?.state;
  const carried =
    lastState === "affected" || lastState === "under_investigation"
      ? others
      : others
          .filter(({ assignee }) => assignee !== undefined)
          .map((entry) => ({ ...entry, state: undefined, comment: undefined }));
  return [...carried, ...entries.filter(isOwn)];
}

/** Returns a finding with its triage. An upload's own VEX yields to any decision, and cannot clear what KEV lists. */
function withDecisions(finding: Finding, entries: readonly TriageEntry[], time: string): Finding {
  const triage = entries.length > 0 ? triageOf(entries, finding, time) : undefined;
  if (triage?.at !== undefined) return { ...finding, triage, vex: asVex(triage) };
  if (finding.kev && isCleared(finding.vex) && finding.vex?.by === undefined)
    return { ...finding, triage: { ...triage, state: "open", reopened: "kev" }, vex: undefined };
  return triage ? { ...finding, triage } : finding;
}

/** Returns the function that gives a component's findings with their triage at a time. */
export function triageMarker(log: readonly TriageEntry[], time: string) {
  const made = log.filter(({ at }) => at <= time);
  const byPackage = groupBy(made, (entry) => entry.package);
  return (component: ScannedComponent): Finding[] => {
    const { findings, version } = component;
    const entries = findings.length > 0 ? byPackage.get(packageIdentity(component)) : undefined;
    if (!entries && !findings.some(({ vex }) => vex)) return findings;
    return findings.map((finding) => {
      const ofFlaw = entries?.filter((entry) => covers(entry, finding)) ?? [];
      return withDecisions(finding, entriesForVersion(ofFlaw, version), time);
    });
  };
}

export function entryFor(
  decision: Decision,
  component: ScannedComponent,
  finding: Finding,
  by: string,
  at: string,
): TriageEntry {
  const { id, advisories, cves, kev } = finding;
  const about = { package: packageIdentity(component), packageName: component.name, packageVersion: component.version };
  return { at, by, flaw: { id, advisories, cves }, wasInKev: kev === true, ...about, ...decision };
}

/** Reads a decision from a request, or throws. */
export function readDecision(
  { state: stated, justification, until, assignee, comment }: JsonObject,
  now: string,
): Decision {
  const state = stated === undefined ? undefined : readChoice(stated, TRIAGE_STATES, "state");
  if (justification !== undefined && state !== "not_affected")
    throw badRequest('Only not_affected has a "justification"');
  if (until !== undefined && state !== "accepted" && state !== "not_affected")
    throw badRequest('Only accepted and not_affected have an "until"');
  if (state === undefined && assignee === undefined && comment === undefined)
    throw badRequest('Give a "state", an "assignee" or a "comment"');
  return {
    state,
    justification: state === "not_affected" ? readChoice(justification, JUSTIFICATIONS, "justification") : undefined,
    until: state === "accepted" || until !== undefined ? readComingTime(until, "until", now) : undefined,
    assignee: assignee === undefined || assignee === null ? assignee : readLine(assignee, "An assignee"),
    comment: comment === undefined ? undefined : readComment(comment),
  };
}

/** Returns the decision that a VEX statement amounts to, or null for one that settles only a part of a finding. */
export function decisionOfVex({ status, justification, detail }: VexMark): Decision | null {
  if (status === "partial") return null;
  const [ending = "", word, lastDay] = END_DATE_IN_TEXT.exec(detail ?? "") ?? [];
  const until = instantOrEndOfDay(lastDay ?? "") ?? undefined;
  const comment = detail?.slice(ending.length, 4000) || undefined;
  if (status === "fixed") return { state: "not_affected", justification: "vulnerable_code_not_present", comment };
  if (status === "not_affected")
    return { state: status, justification: justificationOf(justification), until, comment };
  const isAccepted = status === "affected" && word === "Accepted" && until !== undefined;
  return isAccepted ? { state: "accepted", until, comment } : { state: status, comment };
}
