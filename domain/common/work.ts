// Limits the work of one scan, and stops it when nobody waits for it any more. A few bytes of input can ask for a great
// deal of work, so limits on the input are not enough. A scan is synchronous, so one meter serves the whole thread.
import { BadInput } from "./errors.js";
import { counted } from "./text.js";

export interface WorkLimits {
  /** A step is one comparison: of a version with an advisory, or of a VEX statement or a policy's entry with a finding. */
  steps: number;
  /** The findings that are held in memory. Equal components share theirs. */
  distinctFindings: number;
  /** The findings in the answer, where each copy of a component lists its own. */
  listedFindings: number;
}

/** The limits of the command line, and of a server that is not public. They keep a scan within a heap of 1 GiB. */
export const SCAN_LIMITS: WorkLimits = { steps: 30_000_000, distinctFindings: 200_000, listedFindings: 2_000_000 };

export class TooMuchWork extends BadInput {
  constructor(message: string) {
    super("too_large", message);
  }
}

export class Cancelled extends Error {}

/** The stages of a scan that each make their own copy of a finding. */
type Stage = "match" | "vex" | "gate" | "report";

interface Meter {
  limits: WorkLimits;
  isCancelled(): boolean;
  steps: number;
  findings: Record<Stage, number>;
}

let meter: Meter | null = null;

/** Runs synchronous work, which throws `TooMuchWork` past a limit and `Cancelled` once `isCancelled` says so. */
export function withWorkLimits<T>(limits: WorkLimits, isCancelled: () => boolean, work: () => T): T {
  const outer = meter;
  meter = { limits, isCancelled, steps: 0, findings: { match: 0, vex: 0, gate: 0, report: 0 } };
  try {
    return work();
  } finally {
    meter = outer;
  }
}

const IN_PARTS = "Scan it in parts.";

export function countSteps(steps: number): void {
  if (!meter) return;
  meter.steps += steps;
  const limit = meter.limits.steps;
  if (meter.steps > limit)
    throw new TooMuchWork(`The scan takes more than ${counted(limit, "comparison")}. ${IN_PARTS}`);
  if (meter.isCancelled()) throw new Cancelled("The scan was cancelled.");
}

export function countDistinctFindings(stage: Stage, findings: number): void {
  if (!meter) return;
  meter.findings[stage] += findings;
  const limit = meter.limits.distinctFindings;
  if (meter.findings[stage] > limit)
    throw new TooMuchWork(`The scan has more than ${counted(limit, "distinct finding")}. ${IN_PARTS}`);
}

export function checkListedFindings(findings: number): void {
  const limit = meter?.limits.listedFindings ?? Infinity;
  if (findings > limit)
    throw new TooMuchWork(`The scan would list more than ${counted(limit, "finding")}. ${IN_PARTS}`);
}
