// Has a Vulnlake server do a scan.
import { isUtf8 } from "node:buffer";
import { EnvHttpProxyAgent, request } from "undici";
import { BadInput, messageOf, Refusal } from "../../domain/common/errors.js";
import { type JsonObject, object, text } from "../../domain/common/json.js";
import { doubt, doubtFields } from "../../domain/coverage/doubt.js";
import type { FilesScan, SbomScan } from "../../domain/scan/result.js";
import type { InputFile } from "../../features/scans/inputs/file-set.js";
import { kindOf } from "../../features/scans/inputs/kinds.js";
import { parseSbomDocument } from "../../features/scans/inputs/sbom/document.js";
import type { Settings } from "../settings/settings.js";
import { MAX_FILE_BYTES } from "./inputs.js";
import type { ScanRequest } from "./request.js";

/** The answer is parsed whole, which takes several times its size. */
const MAX_ANSWER_BYTES = 256 << 20;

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

async function post(server: string, path: string, body: object): Promise<{ status: number; answer: JsonObject }> {
  const options = {
    method: "POST",
    body: JSON.stringify(body),
    headers: { "content-type": "application/json" },
    dispatcher: new EnvHttpProxyAgent(),
  } as const;
  const reply = await request(`${server.replace(/\/api\/v1$/, "")}/api/v1${path}`, options).catch((error: unknown) => {
    throw refusalBy(server, messageOf(error));
  });
  if (Number(reply.headers["content-length"]) > MAX_ANSWER_BYTES) {
    reply.body.on("error", () => undefined).destroy();
    throw refusalBy(server, `its answer is larger than ${MAX_ANSWER_BYTES >> 20} MiB. Scan it in parts`);
  }
  return { status: reply.statusCode, answer: object(await reply.body.json().catch(() => null)) };
}

/** Returns the scan in an answer. A log-in page or another service can answer 200 too, and is refused. */
function scanIn(server: string, { status, answer }: Awaited<ReturnType<typeof post>>): unknown {
  const data = object(answer.data);
  if (status === 200 && Array.isArray(data.components) && "summary" in data && "coverage" in data) return data;
  throw refusalBy(server, `HTTP ${status}, ${text(answer.error) ?? "and the answer is not Vulnlake's"}`);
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

export async function scanRemotely(server: string, settings: Settings, scanRequest: ScanRequest): Promise<FilesScan> {
  const { at, plan, subject, omit } = settings;
  const vex = scanRequest.vexFiles.flatMap(({ document }) => document);
  const options = { vex, subject: subject ?? undefined, date: at ?? undefined };
  const sole = soleSbom(scanRequest.files);
  const inputs = sole ? { sbom: sole.document, filename: sole.path } : { files: scanRequest.files.map(wireFile) };
  const reply = await post(server, `/scan?plan=${String(plan)}`, { ...inputs, ...options, omit: omit ?? undefined });
  if (reply.status !== 404) return scanIn(server, reply) as FilesScan;

  // A server of release 0.1.0 has only the routes for one SBOM.
  if (!sole || omit !== null)
    throw refusalBy(server, "it has no POST /api/v1/scan. It is not Vulnlake, or a release that scans only one SBOM");
  const route = `/sbom/${at === null ? "scan" : "time-travel"}?plan=${String(plan)}`;
  const scan = withDoubts(scanIn(server, await post(server, route, { sbom: sole.document, ...options })) as SbomScan);
  const components = scan.components.map((component) => ({ ...component, locations: [{ path: sole.path }] }));
  const file = { path: sole.path, format: scan.format, status: "read" as const, components: components.length };
  return { ...scan, components, files: [file] };
}
