import type { Logger } from "pino";
import { BucketUnreachable } from "../../buckets/storage/bucket.js";
import { DamagedFile } from "../../buckets/storage/digests.js";
import { BadInput, NotBuilt, NotLoaded, RateLimited, RequestFailed } from "../../domain/common/errors.js";
import { SECOND } from "../../domain/common/time.js";
import { WorkflowsUnavailable } from "../../features/workflow-client.js";
import { Unreachable } from "../../sources/errors.js";
import type { GenerationWatcher } from "../../warehouse/generations/watcher.js";

/** A refusal with its status. `fields` join `success` and `error` in the body. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly fields: Record<string, unknown> = {},
    readonly headers: Record<string, string> = {},
  ) {
    super(message);
  }
}

const UNREADABLE = "The stored data could not be read.";

const BAD_INPUT = {
  malformed: [400, "BAD_REQUEST"],
  too_large: [413, "TOO_LARGE"],
  unsupported: [422, "UNSUPPORTED"],
} as const;

const FAILED_REQUEST: Record<RequestFailed["kind"], number> = {
  invalid: 400,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  upstream_failed: 502,
  unavailable: 503,
};

function tooManyRequests({ message, wait, hint }: RateLimited): ApiError {
  const retryAfter = Math.max(1, Math.ceil(wait / SECOND));
  return new ApiError(429, message, { code: "RATE_LIMITED", retryAfter, hint }, { "Retry-After": String(retryAfter) });
}

/** What a client is told. Paths and stacks stay in the log. */
export function toApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  if (error instanceof RequestFailed) return new ApiError(FAILED_REQUEST[error.kind], error.message, error.fields);
  if (error instanceof RateLimited) return tooManyRequests(error);
  if (error instanceof BadInput)
    return new ApiError(BAD_INPUT[error.kind][0], error.message, { code: BAD_INPUT[error.kind][1] });
  if (error instanceof NotLoaded) {
    const hint = "GET /api/v1/sources shows the state of each source.";
    return new ApiError(
      503,
      error.message,
      { code: error instanceof NotBuilt ? "NOT_BUILT" : "SOURCE_UNAVAILABLE", hint },
      { "Retry-After": "30" },
    );
  }
  if (error instanceof WorkflowsUnavailable) return new ApiError(503, error.message, { code: "WORKFLOWS_UNAVAILABLE" });
  if (error instanceof Unreachable) return new ApiError(502, error.message, { code: "SOURCE_UNAVAILABLE" });
  if (error instanceof DamagedFile || error instanceof BucketUnreachable) {
    return new ApiError(503, UNREADABLE, { code: "INDEX_UNAVAILABLE" });
  }
  return new ApiError(500, "Internal error", { code: "INTERNAL_ERROR" });
}

/** For the routes whose contract has a code of its own for unreadable data. */
export function renamedDamage(code: string, error: unknown): Error {
  const known = toApiError(error);
  return known.fields.code === "INDEX_UNAVAILABLE" ? new ApiError(503, known.message, { code }) : (error as Error);
}

export function unlessDamaged<T>(code: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw renamedDamage(code, error);
  }
}

/** Also logs a fault that is the server's own, and has the cache checked, since a spoilt copy may be the cause. */
export function reportedError(
  { log, watcher }: { log: Logger; watcher: GenerationWatcher },
  error: unknown,
  route?: string,
): ApiError {
  const told = toApiError(error);
  if (told.status === 500 || told.message === UNREADABLE) {
    log.error({ err: error, route }, "request failed");
    watcher.repairCache();
  }
  return told;
}
