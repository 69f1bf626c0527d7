import type { Gated } from "../../../domain/policy/gate.js";
import type { FilesScan } from "../../../domain/scan/result.js";

/** What every output format of a scan is written from. */
export type Report = Gated<FilesScan>;

export interface ReportOptions {
  now: number;
  toolVersion: string;
  /** Lists every finding, also those that a format otherwise leaves out. */
  details: boolean;
}
