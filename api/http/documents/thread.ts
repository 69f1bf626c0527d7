// The entry point of a thread that handles users' documents.
import { workerData } from "piscina";
import type { Manifest } from "../../../buckets/generations/manifest.js";
import { Store, type StoreSettings } from "../../../buckets/store.js";
import { parseDocument } from "../../../domain/sbom/document.js";
import { Generation } from "../../../warehouse/generations/generation.js";
import { PACKS } from "../../../warehouse/packs.js";
import { OSV_API_ROUTES } from "../../routes/osv-api.js";
import { SBOM_ROUTES } from "../../routes/sbom.js";
import { type ApiError, toApiError } from "../errors.js";
import { DOCUMENT_LIMITS, type LimitProfile } from "../limits.js";

export interface DocumentTask {
  operationId: string;
  query: object;
  body: Uint8Array;
  generation: number;
  /** As JSON, which is parsed only when the generation is new to this thread. */
  manifest: string;
  now: number;
  profile: LimitProfile;
}

export type DocumentResult =
  | { json: string; stamped: boolean; headers?: Record<string, string> }
  | { failure: ConstructorParameters<typeof ApiError> };

const store = await Store.open(workerData as StoreSettings);
// Kept between tasks for its caches. A thread takes one task at a time.
let generation: Generation | undefined;

export default async function run({
  operationId,
  query,
  body,
  generation: generationNumber,
  manifest,
  now,
  profile,
}: DocumentTask): Promise<DocumentResult> {
  try {
    if (generation?.number !== generationNumber) {
      const next = await Generation.open(store, JSON.parse(manifest) as Manifest, PACKS);
      generation?.release();
      generation = next;
    }
    const route = [...SBOM_ROUTES, ...OSV_API_ROUTES].find((candidate) => candidate.operationId === operationId);
    if (!route?.onDocument) throw new Error(`${operationId} takes no document.`);
    const document = parseDocument(body, route.atRoot ? "Send a query as JSON." : undefined);
    const reply = route.onDocument({
      query: { ...query },
      body: document,
      context: { generation, now },
      limits: DOCUMENT_LIMITS[profile],
    });
    return "data" in reply
      ? { json: `"data":${JSON.stringify(reply.data)}`, stamped: true }
      : { ...reply, stamped: false };
  } catch (error) {
    const { status, message, fields, headers } = toApiError(error);
    if (status === 500) throw error;
    return { failure: [status, message, fields, headers] };
  }
}
