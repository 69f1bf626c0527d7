import { Refusal } from "../../domain/errors.js";
import type { Finding } from "../../domain/packages/findings.js";
import { excuseFor, type Policy, readBaseline, readIgnores } from "../../domain/sbom/gate.js";
import { SEVERITIES, severityOfLabel } from "../../domain/severity.js";
import { counted } from "../../domain/text.js";
import { describeDuration, iso } from "../../domain/time.js";
import type { SbomScan, ScannedComponent } from "../../warehouse/answers/scan.js";
import { type Settings } from "../settings.js";
import { note } from "../terminal.js";
import { clockOf } from "../wiring.js";
import { readInput } from "./inputs.js";

export interface GatedFinding extends Finding {
  fails: boolean;
  excuse?: string;
}

export interface Report extends SbomScan {
  components: (Omit<ScannedComponent, "findings"> & { findings: GatedFinding[] })[];
  gate: { exitCode: 0 | 1 | 2; failing: number; reason: string };
}

export async function readPolicy(settings: Settings): Promise<Policy> {
  const { "ignore-file": ignoreFile, baseline } = settings;
  const failOn = settings["fail-on"] ?? [];
  const ignores = ignoreFile === null ? [] : await readInput(ignoreFile, readIgnores, "An ignore file is JSON.");
  const now = iso(clockOf(settings)());
  for (const { id, expires } of ignores.filter((ignore) => ignore.expires < now))
    note(`The ignore entry for ${id} expired on ${expires.slice(0, 10)}.`);
  if (settings.at !== null && settings.at.slice(0, 10) > now.slice(0, 10))
    throw new Refusal(`--at ${settings.at.slice(0, 10)} is in the future.`);
  return {
    severity: SEVERITIES.findLast((severity) => failOn.some((word) => severityOfLabel(word) === severity)) ?? null,
    kev: failOn.includes("kev"),
    onlyFixed: settings["only-fixed"],
    allowUnscored: settings["allow-unscored"],
    ignores: ignores.filter(({ expires }) => expires >= now),
    baseline:
      baseline === null
        ? new Map()
        : await readInput(baseline, readBaseline, "A baseline is an earlier scan's JSON output."),
  };
}

/** Why the scan cannot be relied on, if so. */
function whyVoid({ summary, coverage, components }: SbomScan, policy: Policy, settings: Settings): string | null {
  if (summary.affected + summary.noMatch === 0)
    return summary.components === 0 ? "the SBOM lists no components" : "no component could be checked";
  const { kev } = coverage.sources;
  if (
    policy.kev &&
    (!kev?.dataAsOf || components.some(({ findings }) => findings.some((finding) => finding.kev === null)))
  ) {
    return "--fail-on kev needs the KEV catalogue, which has not been loaded";
  }
  const maxAge = settings["max-age"];
  for (const [name, { dataAsOf }] of Object.entries({
    ...coverage.ecosystems,
    ...(policy.kev && kev ? { KEV: kev } : {}),
  })) {
    const age = dataAsOf === null ? 0 : clockOf(settings)() - Date.parse(dataAsOf);
    if (maxAge !== null && age > maxAge)
      return `the ${name} data is ${describeDuration(age)} old, which is more than --max-age`;
  }
  return null;
}

export function applyGate(scan: SbomScan, policy: Policy, settings: Settings): Report {
  const components = scan.components.map((component) => ({
    ...component,
    findings: component.findings.map((finding) => {
      const excuse = excuseFor(finding, component, policy);
      return { ...finding, fails: excuse === null, excuse: excuse ?? undefined };
    }),
  }));
  const failing = components.flatMap(({ findings }) => findings).filter(({ fails }) => fails).length;
  const unchecked = settings["fail-on"]?.includes("not-checked")
    ? components.filter(({ reason }) => reason !== undefined).length
    : 0;
  const voided = whyVoid(scan, policy, settings);
  const causes = [
    failing > 0 && `${counted(failing, "finding")} must be dealt with`,
    unchecked > 0 && `${counted(unchecked, "component")} could not be fully checked`,
  ].filter(Boolean);
  const exitCode = voided !== null ? 2 : causes.length > 0 ? 1 : 0;
  const reason =
    voided ??
    (causes.join(", and ") ||
      (scan.summary.findings > 0 ? "no finding fails the gate" : "no findings in what was checked"));
  return { ...scan, components, gate: { exitCode, failing, reason } };
}
