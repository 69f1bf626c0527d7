import type { IncomingHttpHeaders } from "node:http";
import { Piscina } from "piscina";
import type { Identity } from "../../../domain/access/roles.js";
import { totalLength } from "../../../domain/common/json-chunks.js";
import { MINUTE } from "../../../domain/common/time.js";
import type { WorkLimits } from "../../../domain/common/work.js";
import type { ReadContext } from "../../../features/status/coverage.js";
import { perGeneration } from "../../../warehouse/generations/generation.js";
import type { RouteDeclaration } from "../declaration.js";
import { ApiError } from "../errors.js";
import type { Exchange } from "../exchange.js";
import { DOCUMENT_LIMITS, type LimitProfile } from "../limits.js";
import type { ChunkedReply } from "../reply.js";

import type { DocumentResult, DocumentTask, ThreadSettings } from "./messages.js";

interface Lane {
  maxBodyBytes: number;
  limits?: WorkLimits;
  /** How far its thread's priority is lowered. */
  niceIncrement: number;
}

/**
 * Each lane is one thread, so that small requests never queue behind large ones. How much work a body asks for is not
 * known beforehand, so one that turns out too much for its lane is begun again in the next.
 */
const LANES: Lane[] = [
  { maxBodyBytes: 16 << 10, limits: { steps: 10_000, distinctFindings: 500, listedFindings: 2000 }, niceIncrement: 0 },
  {
    maxBodyBytes: 8 << 20,
    limits: { steps: 1_000_000, distinctFindings: 20_000, listedFindings: 50_000 },
    niceIncrement: 5,
  },
  { maxBodyBytes: Infinity, niceIncrement: 15 },
];

/** A manifest can have a megabyte, so it is shared with the threads and not copied for each request. */
const sharedManifest = perGeneration(({ manifest }) => {
  const json = Buffer.from(JSON.stringify(manifest));
  const shared = new Uint8Array(new SharedArrayBuffer(json.length));
  shared.set(json);
  return shared;
});

export interface DocumentCall {
  params: object;
  query: object;
  headers: IncomingHttpHeaders;
  identity: Identity | null;
  /** Reads the body. `limit` words `maxBytes` for the error message. */
  read(maxBytes: number, limit: string): Promise<Buffer>;
  context: ReadContext;
  exchange: Exchange;
  services: { settings: { limits: LimitProfile } };
}

interface RunningLane extends Lane {
  pool: Piscina<DocumentTask, DocumentResult>;
  /** Settles when the lane's last task is over. */
  free: Promise<unknown>;
}

/** Runs a task after the lane's others. The pool's own queue would never be served again once its thread has died. */
function runInTurn(lane: RunningLane, task: DocumentTask): Promise<DocumentResult> {
  const result = lane.free.then(() =>
    lane.pool.run({ ...task, laneLimits: lane.limits, laneBytes: lane.maxBodyBytes }),
  );
  lane.free = result.then(
    () => undefined,
    () => undefined,
  );
  return result;
}

/** Parses and scans users' documents on worker threads, so that the main thread stays free for look-ups. */
export class DocumentThreads {
  private readonly lanes: RunningLane[];

  constructor(workerData: ThreadSettings, filename = new URL("./thread.js", import.meta.url).href) {
    const options = { filename, workerData, minThreads: 0, maxThreads: 1, idleTimeout: 30 * MINUTE };
    this.lanes = LANES.map((lane) => ({
      ...lane,
      free: Promise.resolve(),
      pool: new Piscina({ ...options, atomics: "disabled", niceIncrement: lane.niceIncrement }),
    }));
  }

  async answer(
    { operationId, role }: Pick<RouteDeclaration, "operationId" | "role">,
    call: DocumentCall,
  ): Promise<ChunkedReply> {
    const { params, query, headers, identity, exchange, context } = call;
    const profile = identity ? "private" : call.services.settings.limits;
    const { bytes } = DOCUMENT_LIMITS[profile];
    const body = await call.read(bytes, `${bytes >> 20} MiB, the limit with --limits ${profile}`);
    const task = {
      operationId,
      params,
      query,
      identity,
      body,
      contentType: headers["content-type"] ?? "",
      manifest: sharedManifest(context.generation),
      generation: context.generation.number,
      now: context.now,
      profile,
      cancelled: cancellationCell(exchange.signal),
    };

    // The work on a project reads its stored inventory, so a small body says nothing about its size.
    const result = await runInFirstLaneThatFits(role ? this.lanes.slice(1) : this.lanes, task);
    if ("failure" in result) throw new ApiError(...result.failure);
    // Nobody receives this. The status is the one that proxies log for a client that has left.
    if ("stopped" in result) throw new ApiError(499, "The client has left", { code: "CANCELLED" });
    exchange.memory.growTo(totalLength(new Set(result.reply.chunks)));
    return result.reply;
  }

  async close(): Promise<void> {
    await Promise.all(this.lanes.map(({ pool }) => pool.destroy()));
  }
}

async function runInFirstLaneThatFits(lanes: readonly RunningLane[], task: DocumentTask): Promise<DocumentResult> {
  let result: DocumentResult = { stopped: "too_much_for_lane" };
  for (const lane of lanes) {
    if (task.body.length <= lane.maxBodyBytes) result = await runInTurn(lane, task);
    if (!("stopped" in result) || result.stopped === "cancelled") break;
  }
  return result;
}

/** Returns a cell that a busy thread can read, and that becomes 1 when the signal aborts. */
function cancellationCell(signal: AbortSignal): Uint8Array {
  const cell = new Uint8Array(new SharedArrayBuffer(1));
  if (signal.aborted) cell[0] = 1;
  else signal.addEventListener("abort", () => Atomics.store(cell, 0, 1), { once: true });
  return cell;
}
