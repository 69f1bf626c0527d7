import type { Gated } from "../../../domain/policy/gate.js";
import type { SbomScan } from "../../../domain/scan/result.js";

/** What every output format of `vulnlake scan` is written from. */
export type Report = Gated<SbomScan>;
