// Scans lock files and SBOMs, and answers in any of the command's formats.
import { type Static, Type } from "@sinclair/typebox";
import { badRequest } from "../../domain/common/errors.js";
import { jsonChunks } from "../../domain/common/json-chunks.js";
import { type JsonObject, object, text } from "../../domain/common/json.js";
import { printable } from "../../domain/common/text.js";
import { instantOrEndOfDay } from "../../domain/common/time.js";
import { applyGate } from "../../domain/policy/gate.js";
import { readVex } from "../../domain/policy/vex/read.js";
import { readInputs } from "../../features/scans/inputs/read.js";
import { REPORT_FORMATS, renderReport } from "../../features/scans/reports/render.js";
import type { Report } from "../../features/scans/reports/report.js";
import { scanInputs } from "../../features/scans/scan.js";
import { envelopeChunks } from "../http/rendering.js";
import { defineRoute, type DocumentRequest } from "../http/route.js";
import { envelope, oneOf, Text } from "../wire/common.js";
import { readUpload, type Upload, WireFiles } from "../wire/files-request.js";
import { FilesScan } from "../wire/packages.js";
import { POLICY_MEMBER, policyOf, SBOM_MEMBERS, withinLimits } from "../wire/scan-request.js";
import { NOT_LOADED } from "./cve-lookup.js";

const EXIT_CODE_HEADER = "X-Vulnlake-Exit-Code";

const Omit = Type.Optional(oneOf(["dev"]));
const Query = Type.Object({
  format: Type.Optional(oneOf(REPORT_FORMATS)),
  plan: Type.Boolean({ default: false, description: "Adds an upgrade plan" }),
  details: Type.Boolean({ default: false, description: "Lists every finding in the table, Markdown and SARIF" }),
  failOn: Type.Optional(Type.String({ description: "As policy.failOn, with commas", examples: ["high,kev"] })),
  onlyFixed: Type.Optional(Type.Boolean()),
  omit: Omit,
  date: Type.Optional(Text),
  filename: Type.Optional(Type.String({ description: "The name of a file that is the whole body" })),
});

function timeOf(date: unknown): string | undefined {
  if (date === undefined) return undefined;
  const at = instantOrEndOfDay(text(date) ?? "");
  if (at === null) throw badRequest('"date" must be an ISO 8601 date such as 2024-08-01');
  return at;
}

/** Scans an upload and applies the gate. An option in the query wins over the body's. */
export function scanUpload(
  { files, members }: Upload,
  query: Partial<Static<typeof Query>>,
  { context, limits }: Pick<DocumentRequest, "context" | "limits">,
): Report {
  const { subject = null, policy: stated = {} } = members;
  const omit = query.omit ?? members.omit;
  if (subject !== null && typeof subject !== "string") throw badRequest('"subject" must be a purl');
  if (omit !== undefined && omit !== "dev") throw badRequest('"omit" must be "dev"');
  const inQuery: JsonObject = {
    ...(query.failOn === undefined ? {} : { failOn: query.failOn.split(",") }),
    ...(query.onlyFixed === undefined ? {} : { onlyFixed: query.onlyFixed }),
  };
  const policy = policyOf(Object.keys(inQuery).length > 0 ? { ...object(stated), ...inQuery } : stated, context.now);
  const options = {
    vex: readVex(members.vex),
    at: timeOf(query.date ?? members.date),
    plan: query.plan === true ? (true as const) : undefined,
    omitDev: omit === "dev",
  };
  const reading = { maxComponents: limits.components, maxBytes: limits.bytes, subject, now: context.now };
  const inputs = withinLimits(limits, () => readInputs(files, reading));
  return applyGate(scanInputs(context, inputs, options), policy, context.now);
}

export const scanFiles = defineRoute({
  method: "POST",
  path: "/scan",
  operationId: "scanFiles",
  tool: { name: "scan_files" },
  summary: "The findings of lock files or SBOMs, with where each package is and what pulls it in, in any format",
  query: Query,
  body: Type.Object(
    { files: Type.Optional(WireFiles), ...SBOM_MEMBERS, ...POLICY_MEMBER, omit: Omit, date: Type.Optional(Text) },
    {
      description: "{files} or {sbom} with options; or a form with files; or one file by itself",
      examples: [{ files: [{ path: "requirements.txt", content: "django==3.2.0\n" }] }],
    },
  ),
  errors: { 422: "The only file is of no supported format", ...NOT_LOADED },
  response: envelope({ data: FilesScan }),
  parseBody: (bytes, { contentType, query }) => readUpload(bytes, contentType, text(query.filename) ?? undefined),
  onDocument(request) {
    const { query, body, context, version } = request;
    const { format = "json", details } = query;
    const report = scanUpload(body as Upload, query, request);
    const headers = { [EXIT_CODE_HEADER]: String(report.gate.exitCode) };
    if (format === "json") return { type: "application/json", headers, chunks: envelopeChunks(report, context.now) };
    const rendered = renderReport(report, format, { now: context.now, toolVersion: version, details });
    if ("json" in rendered) return { type: "application/json", headers, chunks: jsonChunks(rendered.json) };
    const chunks = [new TextEncoder().encode(rendered.lines.map((line) => `${printable(line)}\n`).join(""))];
    return { type: `text/${format === "markdown" ? "markdown" : "plain"}; charset=utf-8`, headers, chunks };
  },
});
