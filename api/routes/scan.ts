// Scans lock files and SBOMs, and answers in any of the command's formats.
import { type Static, type TObject, Type } from "@sinclair/typebox";
import { badRequest } from "../../domain/common/errors.js";
import { jsonChunks } from "../../domain/common/json-chunks.js";
import { type JsonObject, object, text } from "../../domain/common/json.js";
import { printable } from "../../domain/common/text.js";
import { instantOrEndOfDay } from "../../domain/common/time.js";
import { applyGate } from "../../domain/policy/gate.js";
import type { Policy } from "../../domain/policy/policy.js";
import { readVex } from "../../domain/policy/vex/read.js";
import { readInputs } from "../../features/scans/inputs/read.js";
import { REPORT_FORMATS, renderReport } from "../../features/scans/reports/render.js";
import type { Report } from "../../features/scans/reports/report.js";
import { scanInputs, withScoresOfTheDay } from "../../features/scans/scan.js";
import type { ChunkedReply } from "../http/reply.js";
import { envelopeChunks } from "../http/rendering.js";
import { defineRoute, type DocumentRequest } from "../http/route.js";
import { envelope, oneOf, Text } from "../wire/common.js";
import { readUpload, type Upload, WireFiles } from "../wire/files-request.js";
import { FilesScan } from "../wire/packages.js";
import { POLICY_MEMBER, policyOf, SBOM_MEMBERS, withinLimits } from "../wire/scan-request.js";
import { NOT_LOADED } from "./cve-lookup.js";

const EXIT_CODE_HEADER = "X-Vulnlake-Exit-Code";

const Omit = Type.Optional(oneOf(["dev"]));

/** The parameters that say what passes the gate, and how the report is written. */
export const REPORT_QUERY = {
  format: Type.Optional(oneOf(REPORT_FORMATS)),
  details: Type.Boolean({ default: false, description: "Lists every finding in the table, Markdown and SARIF" }),
  failOn: Type.Optional(Type.String({ description: "As policy.failOn, with commas", examples: ["high,kev"] })),
  onlyFixed: Type.Optional(Type.Boolean()),
};

export const SCAN_QUERY = {
  ...REPORT_QUERY,
  plan: Type.Boolean({ default: false, description: "Adds an upgrade plan" }),
  omit: Omit,
  date: Type.Optional(Text),
  filename: Type.Optional(Type.String({ description: "The name of a file that is the whole body" })),
};
type ScanQuery = Partial<Static<TObject<typeof SCAN_QUERY>>>;

export const FILES_BODY = Type.Object(
  { files: Type.Optional(WireFiles), ...SBOM_MEMBERS, ...POLICY_MEMBER, omit: Omit, date: Type.Optional(Text) },
  {
    description: "{files} or {sbom} with options; or a form with files; or one file by itself",
    examples: [{ files: [{ path: "requirements.txt", content: "django==3.2.0\n" }] }],
  },
);

export function parseUpload(
  bytes: Uint8Array,
  { contentType, query }: { contentType: string; query: JsonObject },
): Promise<Upload> {
  return readUpload(bytes, contentType, text(query.filename) ?? undefined);
}

function timeOf(date: unknown): string | undefined {
  if (date === undefined) return undefined;
  const at = instantOrEndOfDay(text(date) ?? "");
  if (at === null) throw badRequest('"date" must be an ISO 8601 date such as 2024-08-01');
  return at;
}

/** Reads the gate's policy. An option in the query wins over the body's. */
export function gatePolicy(stated: unknown, { failOn, onlyFixed }: ScanQuery, now: number): Policy {
  const inQuery: JsonObject = {
    ...(failOn === undefined ? {} : { failOn: failOn.split(",") }),
    ...(onlyFixed === undefined ? {} : { onlyFixed }),
  };
  return policyOf(Object.keys(inQuery).length > 0 ? { ...object(stated), ...inQuery } : stated, now);
}

type Scanning = Pick<DocumentRequest, "context" | "limits">;

/** Reads an upload's files, the options of their scan, and the gate's policy. */
export function readScan({ files, members }: Upload, query: ScanQuery, { context, limits }: Scanning) {
  const { subject = null, policy: stated = {} } = members;
  const omit = query.omit ?? members.omit;
  if (subject !== null && typeof subject !== "string") throw badRequest('"subject" must be a purl');
  if (omit !== undefined && omit !== "dev") throw badRequest('"omit" must be "dev"');
  const policy = gatePolicy(stated, query, context.now);
  const options = {
    vex: readVex(members.vex),
    at: timeOf(query.date ?? members.date),
    plan: query.plan === true ? (true as const) : undefined,
    omitDev: omit === "dev",
  };
  const reading = { maxComponents: limits.components, maxBytes: limits.bytes, subject, now: context.now };
  return { inputs: withinLimits(limits, () => readInputs(files, reading)), options, policy };
}

/** Scans an upload and applies the gate. */
export function scanUpload(upload: Upload, query: ScanQuery, request: Scanning): Report {
  const { inputs, options, policy } = readScan(upload, query, request);
  return applyGate(scanInputs(request.context, inputs, options), policy, request.context.now);
}

/** Writes a report in the format that a query asks for. */
export function reportAnswer(
  report: Report,
  { format = "json", details = false }: ScanQuery,
  { context, version }: Pick<DocumentRequest, "context" | "version">,
): ChunkedReply {
  const headers = { [EXIT_CODE_HEADER]: String(report.gate.exitCode) };
  if (format === "json") return { type: "application/json", headers, chunks: envelopeChunks(report, context.now) };
  const rendered = renderReport(report, format, { now: context.now, toolVersion: version, details });
  if ("json" in rendered) return { type: "application/json", headers, chunks: jsonChunks(rendered.json) };
  const chunks = [new TextEncoder().encode(rendered.lines.map((line) => `${printable(line)}\n`).join(""))];
  return { type: `text/${format === "markdown" ? "markdown" : "plain"}`, headers, chunks };
}

export const scanFiles = defineRoute({
  method: "POST",
  path: "/scan",
  operationId: "scanFiles",
  tool: { name: "scan_files" },
  summary: "The findings of lock files or SBOMs, with where each package is and what pulls it in, in any format",
  query: Type.Object(SCAN_QUERY),
  strictQuery: true,
  body: FILES_BODY,
  errors: { 422: "The only file is of no supported format, or a parameter is unknown", ...NOT_LOADED },
  response: envelope({ data: FilesScan }),
  parseBody: parseUpload,
  async onDocument(request) {
    const { context, query } = request;
    const { inputs, options, policy } = readScan(request.body as Upload, query, request);
    const withScores = await withScoresOfTheDay(context, options);
    return context.metered(() => {
      const report = applyGate(scanInputs(context, inputs, withScores), policy, context.now);
      return reportAnswer(report, query, request);
    });
  },
});
