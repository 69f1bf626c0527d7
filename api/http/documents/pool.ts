import { Piscina } from "piscina";
import type { StoreSettings } from "../../../buckets/store.js";
import { MINUTE } from "../../../domain/common/time.js";
import type { ReadContext } from "../../../features/status/coverage.js";
import type { RouteDeclaration } from "../declaration.js";
import { ApiError } from "../errors.js";
import { DOCUMENT_LIMITS, type LimitProfile } from "../limits.js";
import type { Reply } from "../reply.js";
import type { DocumentResult, DocumentTask } from "./messages.js";

/** There are two threads, so that one huge scan does not hold up the ordinary ones. */
const THREADS = 2;
/** Bounds the memory that waiting bodies hold. */
const MAX_WAITING_BYTES = 512 << 20;

/** Parses and scans users' documents on worker threads, so that the main thread stays free for look-ups. */
export class DocumentThreads {
  private readonly pool: Piscina<DocumentTask, DocumentResult>;
  private waitingBytes = 0;

  constructor(workerData: StoreSettings, filename = new URL("./thread.js", import.meta.url).href) {
    this.pool = new Piscina({
      filename,
      workerData,
      minThreads: 0,
      maxThreads: THREADS,
      idleTimeout: 30 * MINUTE,
      atomics: "disabled",
    });
  }

  async answer(
    { operationId }: RouteDeclaration,
    read: (maxBytes: number, limit: string) => Promise<Buffer>,
    query: object,
    { generation, now }: ReadContext,
    profile: LimitProfile,
  ): Promise<Reply> {
    const { bytes } = DOCUMENT_LIMITS[profile];
    if (this.waitingBytes > MAX_WAITING_BYTES)
      throw new ApiError(503, "Too many scans are waiting", { code: "BUSY" }, { "Retry-After": "5" });
    const body = await read(bytes, `${bytes >> 20} MiB, the limit with --limits ${profile}`);
    this.waitingBytes += body.length;
    const task = {
      operationId,
      query,
      body,
      manifest: JSON.stringify(generation.manifest),
      generation: generation.number,
      now,
      profile,
    };
    const result = await this.pool.run(task).finally(() => (this.waitingBytes -= body.length));
    if ("failure" in result) throw new ApiError(...result.failure);
    return result.hasTimestamp ? { jsonPieces: [result.json] } : { document: result.json, headers: result.headers };
  }

  close(): Promise<void> {
    return this.pool.destroy();
  }
}
