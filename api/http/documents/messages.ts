// What passes between the server and a thread that handles a document.
import type { ApiError } from "../errors.js";
import type { LimitProfile } from "../limits.js";

export interface DocumentTask {
  operationId: string;
  query: object;
  body: Uint8Array;
  generation: number;
  /** The generation's manifest as JSON. A thread parses it only when the generation is new to it. */
  manifest: string;
  now: number;
  profile: LimitProfile;
}

export type DocumentResult =
  | { json: string; hasTimestamp: boolean; headers?: Record<string, string> }
  | { failure: ConstructorParameters<typeof ApiError> };
