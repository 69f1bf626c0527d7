// A policy says what a team lets through its gate.
import { SEVERITIES, type Severity, severityOfLabel } from "../claims/severity.js";
import type { Baseline } from "./baseline.js";
import type { Ignore } from "./ignores.js";

export const FAIL_ON = ["critical", "high", "medium", "moderate", "low", "kev", "not-checked", "eol"] as const;

export interface Policy {
  /** The lowest severity that fails. With neither this nor `kev`, every finding fails. */
  severity: Severity | null;
  /** A finding that KEV lists fails, whatever its severity. */
  kev: boolean;
  /** Anything that could not be fully checked fails. */
  notChecked: boolean;
  /** A release that is past its end of security support fails. */
  endOfLife: boolean;
  /** A finding that has no fix passes. */
  onlyFixed: boolean;
  /** A finding of unknown severity passes a `severity` threshold. Otherwise it fails. */
  allowUnscored: boolean;
  /** A scan may pass although one of its ecosystems has no usable data. */
  allowUnloaded: boolean;
  /** Exempt findings count like any other. */
  strict: boolean;
  /** The greatest age of the data that the gate relies on, in milliseconds, or null for any age. */
  maxAge: number | null;
  /** The ignore entries. The gate does not look at their dates, so the caller must leave out the expired ones. */
  ignores: readonly Ignore[];
  baseline: Baseline;
}

export const DEFAULT_POLICY: Policy = {
  severity: null,
  kev: false,
  notChecked: false,
  endOfLife: false,
  onlyFixed: false,
  allowUnscored: false,
  allowUnloaded: false,
  strict: false,
  maxAge: null,
  ignores: [],
  baseline: new Map(),
};

/** Returns the thresholds that some words of `FAIL_ON` set. Of several severities, the lowest counts. */
export function thresholdsOf(failOn: readonly string[]): Pick<Policy, "severity" | "kev" | "notChecked" | "endOfLife"> {
  return {
    severity: SEVERITIES.findLast((severity) => failOn.some((word) => severityOfLabel(word) === severity)) ?? null,
    kev: failOn.includes("kev"),
    notChecked: failOn.includes("not-checked"),
    endOfLife: failOn.includes("eol"),
  };
}
