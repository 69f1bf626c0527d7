// Writes a scan in any of its formats.
import { toCycloneDx } from "./cyclonedx.js";
import { markdownLines } from "./markdown.js";
import { toOpenVex } from "./openvex.js";
import type { Report, ReportOptions } from "./report.js";
import { toSarif } from "./sarif.js";
import { reportLines } from "./table.js";

export const REPORT_FORMATS = ["table", "json", "sarif", "cyclonedx", "markdown", "openvex"] as const;
export type ReportFormat = (typeof REPORT_FORMATS)[number];

type Rendered = { json: object } | { lines: string[] };

const WRITERS: Record<ReportFormat, (report: Report, options: ReportOptions) => Rendered> = {
  table: (report, options) => ({ lines: reportLines(report, options) }),
  json: (report) => ({ json: report }),
  sarif: (report, options) => ({ json: toSarif(report, options) }),
  cyclonedx: (report, { now, toolVersion }) => ({ json: toCycloneDx(report, now, toolVersion) }),
  markdown: (report, options) => ({ lines: markdownLines(report, options) }),
  openvex: (report, options) => ({ json: toOpenVex(report, options) }),
};

export function renderReport(report: Report, format: ReportFormat, options: ReportOptions): Rendered {
  return WRITERS[format](report, options);
}
