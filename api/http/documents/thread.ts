// The entry point of a thread that handles users' documents.
import { workerData } from "piscina";
import type { Manifest } from "../../../buckets/generations/manifest.js";
import type { StoreSettings } from "../../../buckets/store.js";
import { parseDocument } from "../../../domain/sbom/document.js";
import { openStore } from "../../../features/schema.js";
import { Generation } from "../../../warehouse/generations/generation.js";
import { OSV_API_ROUTES } from "../../routes/osv-api.js";
import { SBOM_ROUTES } from "../../routes/sbom.js";
import { toApiError } from "../errors.js";
import { DOCUMENT_LIMITS } from "../limits.js";
import type { DocumentResult, DocumentTask } from "./messages.js";

const store = await openStore(workerData as StoreSettings);
// The generation stays open between tasks, to keep its caches. That is safe, because a thread runs one task at a time.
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
      const next = await Generation.open(store, JSON.parse(manifest) as Manifest, store.schema.packs);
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
      ? { json: `"data":${JSON.stringify(reply.data)}`, hasTimestamp: true }
      : { ...reply, hasTimestamp: false };
  } catch (error) {
    const { status, message, fields, headers } = toApiError(error);
    if (status === 500) throw error;
    return { failure: [status, message, fields, headers] };
  }
}
