// What a team lets through its gate.
import { SEVERITIES, type Severity, severityOfLabel } from "../claims/severity.js";
import type { Baseline } from "./baseline.js";
import type { Ignore } from "./ignores.js";

export const FAIL_ON = ["critical", "high", "medium", "moderate", "low", "kev", "not-checked"] as const;

export interface Policy {
  /** The lowest severity that fails. With neither this nor `kev`, every finding fails. */
  severity: Severity | null;
  kev: boolean;
  /** Anything that could not be fully checked fails. */
  notChecked: boolean;
  onlyFixed: boolean;
  allowUnscored: boolean;
  /** A scan may pass although one of its ecosystems has no usable data. */
  allowUnloaded: boolean;
  /** Exempt findings count like any other. */
  strict: boolean;
  /** In milliseconds. */
  maxAge: number | null;
  /** Without the entries that have expired. */
  ignores: readonly Ignore[];
  baseline: Baseline;
}

export const DEFAULT_POLICY: Policy = {
  severity: null,
  kev: false,
  notChecked: false,
  onlyFixed: false,
  allowUnscored: false,
  allowUnloaded: false,
  strict: false,
  maxAge: null,
  ignores: [],
  baseline: new Map(),
};

/** The thresholds that some words of `FAIL_ON` set. */
export function thresholdsOf(failOn: readonly string[]): Pick<Policy, "severity" | "kev" | "notChecked"> {
  return {
    severity: SEVERITIES.findLast((severity) => failOn.some((word) => severityOfLabel(word) === severity)) ?? null,
    kev: failOn.includes("kev"),
    notChecked: failOn.includes("not-checked"),
  };
}
