// What passes between the server and a thread that handles a document.
import type { ApiError } from "../errors.js";
import type { LimitProfile } from "../limits.js";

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
