// The entry point of a thread that handles users' documents.
import { workerData } from "piscina";
import type { Manifest } from "../../../buckets/generations/manifest.js";
import { parseDocument } from "../../../domain/sbom/document.js";
import { openStore } from "../../../features/schema.js";
import { Generation } from "../../../warehouse/generations/generation.js";
import { OSV_API_ROUTES } from "../../routes/osv-api.js";
import { SBOM_ROUTES } from "../../routes/sbom.js";
import { toApiError } from "../errors.js";
import { DOCUMENT_LIMITS } from "../limits.js";
import { CPE_LOOKUP } from "../../routes/cpe.js";
import { scanFiles } from "../../routes/scan.js";
import type { DocumentResult, DocumentTask, ThreadSettings } from "./messages.js";
import { jsonChunks } from "../../../domain/common/json-chunks.js";
import { Cancelled, TooMuchWork, withWorkLimits, type WorkLimits } from "../../../domain/common/work.js";
import { SCAN_FORM } from "../../site/pages/scan.js";
import { envelopeChunks } from "../rendering.js";
import type { ChunkedReply } from "../reply.js";
import type { DocumentAnswer, DocumentHandler } from "../route.js";

const { version, ...storeSettings } = workerData as ThreadSettings;
const store = await openStore(storeSettings);
// The generation stays open between tasks, to keep its caches. That is safe, because a thread runs one task at a time.
let generation: Generation | undefined;

const HANDLERS: DocumentHandler[] = [...SBOM_ROUTES, ...OSV_API_ROUTES, scanFiles, CPE_LOOKUP, SCAN_FORM];

/** The handlers of projects are loaded on first use, so that a thread that only scans starts sooner. */
async function findHandler(operationId: string): Promise<DocumentHandler | undefined> {
  const isWanted = (candidate: DocumentHandler): boolean => candidate.operationId === operationId;
  if (HANDLERS.some(isWanted)) return HANDLERS.find(isWanted);
  const { ALL_PROJECT_ROUTES } = await import("../../routes/projects/index.js");
  const { PROJECT_FORMS } = await import("../../site/pages/projects/handlers.js");
  return [...ALL_PROJECT_ROUTES, ...PROJECT_FORMS].find(isWanted);
}

async function openGeneration(task: DocumentTask): Promise<Generation> {
  if (generation?.number === task.generation) return generation;
  const manifest = JSON.parse(Buffer.from(task.manifest).toString()) as Manifest;
  const next = await Generation.open(store, manifest, store.schema.packs);
  generation?.release();
  generation = next;
  return next;
}

/** Serialises what a handler has answered. */
function asChunks(answer: DocumentAnswer, now: number): ChunkedReply {
  if ("chunks" in answer) return answer;
  const type = "application/json";
  if ("data" in answer) return { type, chunks: envelopeChunks(answer.data, now) };
  const { json, headers } = answer;
  return { type, headers, chunks: typeof json === "string" ? [new TextEncoder().encode(json)] : jsonChunks(json) };
}

function lowerOf(own: WorkLimits, lane: WorkLimits = own): WorkLimits {
  return {
    steps: Math.min(own.steps, lane.steps),
    distinctFindings: Math.min(own.distinctFindings, lane.distinctFindings),
    listedFindings: Math.min(own.listedFindings, lane.listedFindings),
  };
}

function parseJson({ role, atRoot }: DocumentHandler, body: Uint8Array): unknown {
  // A question about a project has no body.
  if (role && body.length === 0) return undefined;
  return parseDocument(body, atRoot ? "Send a query as JSON." : role && "Send JSON.");
}

async function answer(task: DocumentTask, isCancelled: () => boolean): Promise<ChunkedReply> {
  const { operationId, body, now } = task;
  const handler = await findHandler(operationId);
  const onDocument = handler?.onDocument?.bind(handler);
  if (!handler || !onDocument) throw new Error(`${operationId} takes no document.`);

  const ofProfile = DOCUMENT_LIMITS[task.profile];
  // A small gzip file may unpack to a large document, which belongs in a later lane.
  const maxBytes = Math.min(ofProfile.bytes, task.laneBytes ?? Infinity);
  const limits = { ...ofProfile, bytes: maxBytes };
  const query = { ...task.query };
  const metered = <T>(work: () => T): T => withWorkLimits(lowerOf(limits.work, task.laneLimits), isCancelled, work);
  const request = {
    params: { ...task.params },
    query,
    identity: task.identity,
    version,
    body: handler.parseBody
      ? await handler.parseBody(body, { contentType: task.contentType, query, maxBytes })
      : parseJson(handler, body),
    context: { generation: await openGeneration(task), now, bucket: store.bucket, metered },
    limits,
  };
  return asChunks(await metered(() => onDocument(request)), now);
}

export default async function run(task: DocumentTask): Promise<DocumentResult> {
  const isCancelled = (): boolean => Atomics.load(task.cancelled, 0) === 1;
  if (isCancelled()) return { stopped: "cancelled" };
  try {
    return { reply: await answer(task, isCancelled) };
  } catch (error) {
    if (error instanceof Cancelled) return { stopped: "cancelled" };
    const isTooMuch = error instanceof TooMuchWork;
    if (isTooMuch && task.laneLimits) return { stopped: "too_much_for_lane" };
    const { status, message, fields, headers } = toApiError(error);
    if (status === 500) throw error;
    const setting = isTooMuch ? ` That is the limit with --limits ${task.profile}.` : "";
    return { failure: [status, message + setting, fields, headers] };
  }
}
