// The gate gives its verdict on a scan. The first of these that applies decides the exit code: 2 if the scan cannot be
// relied on at all, 1 if something fails the policy, 2 if missing data could hide a failure, and otherwise 0.
import { counted } from "../common/text.js";
import { describeDuration } from "../common/time.js";
import { type Doubt, DOUBT_KINDS, meansNoData, preventsNoMatch } from "../coverage/doubt.js";
import type { Finding } from "../matching/findings.js";
import { flawKey, type Scan, type ScannedComponent, withoutCopies } from "../scan/result.js";
import { type Excuse, excuseFor } from "./excuses.js";
import type { Policy } from "./policy.js";
import { sum } from "../common/lists.js";
import { countDistinctFindings, countSteps } from "../common/work.js";
import { getOrCompute, memoize } from "../matching/memoize.js";

export const GATE_REASON_KINDS = ["passed", "findings", "nothing_checked", ...DOUBT_KINDS] as const;

export interface GatedFinding extends Finding {
  fails: boolean;
  excuse?: string;
  excuseKind?: Excuse["kind"];
}

export interface GatedComponent extends ScannedComponent {
  findings: GatedFinding[];
}

export interface Gate {
  /** The code is 0 if the scan passes, 1 if it fails, and 2 if the gate could not tell. */
  exitCode: 0 | 1 | 2;
  /** The number of findings that fail. */
  failing: number;
  reason: string;
  reasonKind: (typeof GATE_REASON_KINDS)[number];
}

export type Gated<S extends Scan> = Omit<S, "components"> & { components: GatedComponent[]; gate: Gate };

interface Cause {
  kind: Gate["reasonKind"];
  reason: string;
}

function gateFindings(component: ScannedComponent, policy: Policy): GatedFinding[] {
  countDistinctFindings("gate", component.findings.length);
  countSteps(component.findings.length * policy.ignores.length);
  return component.findings.map((finding) => {
    const excuse = excuseFor(finding, component, policy);
    return { ...finding, fails: excuse === null, excuse: excuse?.reason, excuseKind: excuse?.kind };
  });
}

/** Gates each component. Those that share their findings go on sharing them, unless the policy can tell them apart. */
function gateComponents(components: readonly ScannedComponent[], policy: Policy): GatedComponent[] {
  const namesPackages = policy.ignores.length > 0 || policy.baseline.size > 0;
  const gated = new Map<Finding[], Map<string, GatedFinding[]>>();
  return components.map((component) => {
    const { findings, purl, name, version } = component;
    if (findings.length === 0) return { ...component, findings: [] };
    const byIdentity = getOrCompute(gated, findings, () => new Map<string, GatedFinding[]>(), null);
    const identity = namesPackages ? JSON.stringify([purl, name, version]) : "";
    return { ...component, findings: getOrCompute(byIdentity, identity, () => gateFindings(component, policy), null) };
  });
}

/**
 * Returns a cause for a scan without components, or null if the project truly has none. A lock file can say that. An
 * SBOM cannot, since a generator that finds nothing writes an empty one too.
 */
function whyEmpty({ files, summary }: Scan): Cause | null {
  const cause = (reason: string): Cause => ({ kind: "nothing_checked", reason });
  if (summary.omitted) return null;
  const notWhole = files?.find(({ status }) => status !== "read");
  if (notWhole)
    return { kind: notWhole.reasonKind ?? "nothing_checked", reason: `${notWhole.path}: ${notWhole.reason ?? ""}` };
  if (files?.length === 0) return cause("no lock file, manifest or SBOM was found");
  const hasSbom = files?.some(({ format }) => format === "CycloneDX" || format === "SPDX" || format === "Nix closure");
  return (hasSbom ?? true) ? cause("the SBOM lists no components") : null;
}

/**
 * Returns a cause if no component was checked. Where the SBOM lists more than its subject, a subject without findings
 * does not count, since it is seldom a published package.
 */
function nothingChecked(scan: Scan): Cause | null {
  const { components } = scan;
  if (components.length === 0) return whyEmpty(scan);
  const countsAsChecked = ({ status, subject, doubts = [] }: ScannedComponent): boolean => {
    // A release past its end of life was checked against all the advisories that there will be.
    const isClear = doubts.every((one) => !preventsNoMatch(one) || one.kind === "end_of_life");
    return (
      status === "affected" ||
      ((status === "no_match" || (isClear && doubts.length > 0)) &&
        (!subject || components.every((one) => one.subject)))
    );
  };
  if (components.some(countsAsChecked)) return null;
  const withoutData = components.flatMap(({ doubts = [] }) => doubts).find(meansNoData);
  return {
    kind: "nothing_checked",
    reason: `no component could be checked${withoutData ? `: ${withoutData.reason}` : ""}`,
  };
}

function kevNotLoaded({ coverage }: Scan, policy: Policy): Cause | null {
  if (!policy.kev || coverage.sources.kev?.dataAsOf) return null;
  return { kind: "not_loaded", reason: "--fail-on kev needs the KEV catalogue, which has not been loaded" };
}

function supportNotLoaded({ coverage }: Scan, policy: Policy): Cause | null {
  if (!policy.endOfLife || coverage.sources.endoflife) return null;
  return { kind: "not_loaded", reason: "--fail-on eol needs the source endoflife, which has not been loaded" };
}

function tooOld({ coverage }: Scan, { maxAge, kev }: Policy, now: number): Cause | null {
  if (maxAge === null) return null;
  const used = { ...coverage.ecosystems };
  if (kev && coverage.sources.kev) used.KEV = coverage.sources.kev;
  for (const [name, { dataAsOf }] of Object.entries(used)) {
    const age = dataAsOf ? now - Date.parse(dataAsOf) : 0;
    if (age > maxAge)
      return {
        kind: "stale",
        reason: `the ${name} data is ${describeDuration(age)} old, which is more than --max-age`,
      };
  }
  return null;
}

/** Returns the reasons why a scan fails: its failing findings, and what was not checked if the policy forbids that. */
function failures(scan: Scan, components: GatedComponent[], policy: Policy): Cause[] {
  const flaws = new Set<string>();
  for (const component of withoutCopies(components)) {
    for (const finding of component.findings) if (finding.fails) flaws.add(flawKey(component, finding));
  }
  const causes: Cause[] = [];
  if (flaws.size > 0) causes.push({ kind: "findings", reason: `${counted(flaws.size, "finding")} must be dealt with` });
  if (!policy.notChecked) return causes;
  const unchecked = components.filter(({ reason }) => reason !== undefined);
  const [first] = unchecked;
  const reason = `${counted(unchecked.length, "component")} could not be fully checked`;
  if (first) causes.push({ kind: first.reasonKind ?? "undecided", reason });
  return [...causes, ...scan.doubts.filter(preventsNoMatch).slice(0, 1)];
}

/** Returns why a scan in which nothing fails still cannot pass, or null if it can. */
function obstacleToPassing({ doubts: onScan }: Scan, components: GatedComponent[], policy: Policy): Doubt | null {
  const brokenFile = onScan.find(({ kind }) => kind === "unreadable_file");
  if (brokenFile) return brokenFile;
  const withoutData = policy.allowUnloaded
    ? undefined
    : components.flatMap(({ doubts = [] }) => doubts).find(meansNoData);
  if (withoutData) return { ...withoutData, reason: `${withoutData.reason}; --allow-unloaded lets the rest pass` };
  const unknownSupport = policy.endOfLife && onScan.find(({ kind }) => kind === "unknown_support");
  if (unknownSupport) return { ...unknownSupport, reason: `--fail-on eol cannot tell: ${unknownSupport.reason}` };
  const passesByThreshold = ({ excuseKind }: GatedFinding): boolean =>
    excuseKind === "not_in_kev" || excuseKind === "below_threshold" || excuseKind === "unscored";
  const maybeInKev = withoutCopies(components, () => "")
    .flatMap(({ findings }) => findings)
    .find((finding) => finding.kev === null && passesByThreshold(finding));
  if (!policy.kev || !maybeInKev) return null;
  return { kind: "quarantined", reason: `the KEV catalogue cannot tell whether it lists ${maybeInKev.id}` };
}

function verdictOn(scan: Scan, components: GatedComponent[], policy: Policy, now: number): Omit<Gate, "failing"> {
  const verdict = (exitCode: Gate["exitCode"], { kind, reason }: Cause) => ({ exitCode, reason, reasonKind: kind });
  const ended = policy.endOfLife ? scan.doubts.filter(({ kind }) => kind === "end_of_life").slice(0, 1) : [];
  const unchecked = ended.length > 0 ? null : nothingChecked(scan);
  const unreliable =
    unchecked ?? kevNotLoaded(scan, policy) ?? supportNotLoaded(scan, policy) ?? tooOld(scan, policy, now);
  if (unreliable) return verdict(2, unreliable);
  const causes = [...failures(scan, components, policy), ...(policy.notChecked ? [] : ended)];
  if (causes[0]) return verdict(1, { kind: causes[0].kind, reason: causes.map(({ reason }) => reason).join(", and ") });
  const obstacle = obstacleToPassing(scan, components, policy);
  if (obstacle) return verdict(2, obstacle);
  const reason = scan.summary.findings > 0 ? "no finding fails the gate" : "no findings in what was checked";
  return verdict(0, { kind: "passed", reason });
}

/** Returns a scan with the gate's verdict, and with each finding saying whether it fails or how it is excused. */
export function applyGate<S extends Scan>(scan: S, policy: Policy, now: number): Gated<S> {
  const components = gateComponents(scan.components, policy);
  const countFailing = memoize((findings: GatedFinding[]) => findings.filter(({ fails }) => fails).length);
  const failing = sum(components.map(({ findings }) => countFailing(findings)));
  return { ...scan, components, gate: { ...verdictOn(scan, components, policy, now), failing } };
}
