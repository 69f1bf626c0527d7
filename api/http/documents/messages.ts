// What passes between the server and a thread that handles a document.
import type { StoreSettings } from "../../../buckets/store.js";
import type { Identity } from "../../../domain/access/roles.js";
import type { WorkLimits } from "../../../domain/common/work.js";
import type { ApiError } from "../errors.js";
import type { LimitProfile } from "../limits.js";
import type { ChunkedReply } from "../reply.js";

/** What a thread is started with. */
export type ThreadSettings = StoreSettings & { version: string };

export interface DocumentTask {
  operationId: string;
  params: object;
  query: object;
  identity: Identity | null;
  body: Uint8Array;
  contentType: string;
  generation: number;
  /** The generation's manifest as JSON, in shared memory. A thread parses it only when the generation is new to it. */
  manifest: Uint8Array;
  now: number;
  profile: LimitProfile;
  /** How much work this thread may do on it. Without them, the profile's own limits apply. */
  laneLimits?: WorkLimits;
  /** How large a compressed file may turn out to be on this thread. */
  laneBytes?: number;
  /** Its one cell, which is in shared memory, becomes 1 when the client has left. */
  cancelled: Uint8Array;
}

export type DocumentResult =
  | { reply: ChunkedReply }
  | { failure: ConstructorParameters<typeof ApiError> }
  | { stopped: "cancelled" | "too_much_for_lane" };
