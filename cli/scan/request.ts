// What the scan command hands to a scanner, here or on a server.
import { SCAN_LIMITS, withWorkLimits } from "../../domain/common/work.js";
import type { VexStatement } from "../../domain/policy/vex/statement.js";
import type { InputFile } from "../../features/scans/inputs/file-set.js";

export interface ScanRequest {
  files: InputFile[];
  vexFiles: { document: unknown; vex: VexStatement[] }[];
}

export const limited = <T>(work: () => T): T => withWorkLimits(SCAN_LIMITS, () => false, work);
