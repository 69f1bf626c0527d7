// Has a Vulnlake server do a scan.
import { isUtf8 } from "node:buffer";
import { BadInput, messageOf, Refusal } from "../../domain/common/errors.js";
import { object, text } from "../../domain/common/json.js";
import { doubt, doubtFields } from "../../domain/coverage/doubt.js";
import { readProjectName } from "../../domain/projects/text.js";
import type { FilesScan, SbomScan } from "../../domain/scan/result.js";
import type { InputFile } from "../../features/scans/inputs/file-set.js";
import { kindOf } from "../../features/scans/inputs/kinds.js";
import { parseSbomDocument } from "../../features/scans/inputs/sbom/document.js";
import { type Answer, askServer, type Remote } from "../server/remote.js";
import type { Settings } from "../settings/settings.js";
import { MAX_FILE_BYTES } from "./inputs.js";
import type { ScanRequest } from "./request.js";

/** Completes the answer of a 0.1.0 server, which has no doubts. The one that decides exit codes is in its coverage. */
function withDoubts(scan: Omit<SbomScan, "doubts"> & Partial<SbomScan>): SbomScan {
  if (scan.doubts) return { ...scan, doubts: scan.doubts };
  const components = scan.components.map((component) => {
    const isUnloaded = scan.coverage.ecosystems[component.ecosystem ?? ""]?.state === "not_loaded";
    return isUnloaded ? { ...component, ...doubtFields([doubt("not_loaded", component.reason ?? "")]) } : component;
  });
  const summary = { ...scan.summary, distinctFindings: scan.summary.findings, notPackages: 0 };
  return { ...scan, doubts: [], summary, components, notPackages: [] };
}

function refusalBy(server: string, why: string): Refusal {
  return new Refusal(`${server} did not scan: ${why}`);
}

function post(remote: Remote, path: string, body: object): Promise<Answer> {
  return askServer(remote, "POST", path, body).catch((error: unknown) => {
    throw refusalBy(remote.server, messageOf(error));
  });
}

/** Returns the scan in an answer. A log-in page or another service can answer 200 too, and is refused. */
function scanIn(server: string, { status, answer }: Answer): unknown {
  const data = object(answer.data);
  if (status === 200 && Array.isArray(data.components) && "summary" in data && "coverage" in data) return data;
  const advice = status === 401 ? ". Give --token, or set VULNLAKE_TOKEN" : "";
  throw refusalBy(server, `HTTP ${status}, ${text(answer.error) ?? "and the answer is not Vulnlake's"}${advice}`);
}

/** Returns a file as POST /scan takes it. */
export function wireFile({ path, bytes, isNamed = false, isContext, problem }: InputFile): object {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const isText = isUtf8(buffer) && !buffer.includes(0);
  const body = isText ? { content: buffer.toString() } : { base64: buffer.toString("base64") };
  return { path, ...body, named: isNamed, context: isContext, problem };
}

/** Parses the SBOM if it is all that is scanned. Sent as parsed JSON it is smallest, and any server takes it. */
function soleSbom([file, ...others]: readonly InputFile[]): { path: string; document: unknown } | undefined {
  if (!file?.isNamed || others.length > 0 || kindOf(file).kind !== "sbom") return undefined;
  try {
    return { path: file.path, document: parseSbomDocument(file.bytes, MAX_FILE_BYTES) };
  } catch (error) {
    throw error instanceof BadInput ? new Refusal(`${file.path}: ${error.message}`) : error;
  }
}

function projectRoute(name: string, settings: Settings): string {
  const { plan, owner, tag: tags, "project-version": version, "dry-run": storesNothing } = settings;
  const about = storesNothing ? [] : Object.entries({ version, owner, tags });
  const query = new URLSearchParams({ plan: String(plan) });
  for (const [parameter, value] of about) if (value !== null) query.set(parameter, value);
  return `/projects/${encodeURIComponent(readProjectName(name))}/${storesNothing ? "scan" : "uploads"}?${query.toString()}`;
}

export async function scanRemotely(server: string, settings: Settings, scanRequest: ScanRequest): Promise<FilesScan> {
  const { at, plan, subject, omit } = settings;
  const vex = scanRequest.vexFiles.flatMap(({ document }) => document);
  const options = { vex, subject: subject ?? undefined, date: at ?? undefined };
  const remote = { server, token: settings.token };
  if (settings.project !== null) {
    // A project keeps its files unchanged, so even an SBOM is sent as it is.
    const body = { files: scanRequest.files.map(wireFile), ...options, omit: omit ?? undefined };
    return scanIn(server, await post(remote, projectRoute(settings.project, settings), body)) as FilesScan;
  }
  const sole = soleSbom(scanRequest.files);
  const inputs = sole ? { sbom: sole.document, filename: sole.path } : { files: scanRequest.files.map(wireFile) };
  const reply = await post(remote, `/scan?plan=${String(plan)}`, { ...inputs, ...options, omit: omit ?? undefined });
  if (reply.status !== 404) return scanIn(server, reply) as FilesScan;

  // A server of release 0.1.0 has only the routes for one SBOM.
  if (!sole || omit !== null)
    throw refusalBy(server, "it has no POST /api/v1/scan. It is not Vulnlake, or a release that scans only one SBOM");
  const route = `/sbom/${at === null ? "scan" : "time-travel"}?plan=${String(plan)}`;
  const scan = withDoubts(scanIn(server, await post(remote, route, { sbom: sole.document, ...options })) as SbomScan);
  const components = scan.components.map((component) => ({ ...component, locations: [{ path: sole.path }] }));
  const file = { path: sole.path, format: scan.format, status: "read" as const, components: components.length };
  return { ...scan, components, files: [file] };
}
