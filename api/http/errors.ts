import type { Logger } from "pino";
import { BucketUnreachable } from "../../buckets/storage/bucket.js";
import { DamagedFile } from "../../buckets/storage/digests.js";
import { BadInput, NotBuilt, NotLoaded, RateLimited, RequestFailed } from "../../domain/common/errors.js";
import { SECOND } from "../../domain/common/time.js";
import { WorkflowsUnavailable } from "../../features/workflow-client.js";
import { Unreachable } from "../../sources/errors.js";
import type { GenerationWatcher } from "../../warehouse/generations/watcher.js";

/** An error with its HTTP status. `fields` are added to the body, beside `success` and `error`. */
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
  malformed: { status: 400, code: "BAD_REQUEST" },
  too_large: { status: 413, code: "TOO_LARGE" },
  unsupported: { status: 422, code: "UNSUPPORTED" },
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

function dataNotLoaded(error: NotLoaded): ApiError {
  const code = error instanceof NotBuilt ? "NOT_BUILT" : "SOURCE_UNAVAILABLE";
  const hint = "GET /api/v1/sources shows the state of each source.";
  return new ApiError(503, error.message, { code, hint }, { "Retry-After": "30" });
}

/** Converts any error into what the client is told. File paths and stack traces are left for the log. */
export function toApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  if (error instanceof RequestFailed) return new ApiError(FAILED_REQUEST[error.kind], error.message, error.fields);
  if (error instanceof RateLimited) return tooManyRequests(error);
  if (error instanceof BadInput) {
    const { status, code } = BAD_INPUT[error.kind];
    return new ApiError(status, error.message, { code });
  }
  if (error instanceof NotLoaded) return dataNotLoaded(error);
  if (error instanceof WorkflowsUnavailable) return new ApiError(503, error.message, { code: "WORKFLOWS_UNAVAILABLE" });
  if (error instanceof Unreachable) return new ApiError(502, error.message, { code: "SOURCE_UNAVAILABLE" });
  if (error instanceof DamagedFile || error instanceof BucketUnreachable) {
    return new ApiError(503, UNREADABLE, { code: "INDEX_UNAVAILABLE" });
  }
  return new ApiError(500, "Internal error", { code: "INTERNAL_ERROR" });
}

/**
 * Gives an error about unreadable stored data another `code`, for routes whose specification has its own. Any other
 * error is returned unchanged.
 */
export function recodeUnreadableData(code: string, error: unknown): Error {
  const apiError = toApiError(error);
  return apiError.fields.code === "INDEX_UNAVAILABLE"
    ? new ApiError(503, apiError.message, { code })
    : (error as Error);
}

/** Runs `read`, and reports unreadable stored data under the given error code. */
export function withUnreadableDataCode<T>(code: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw recodeUnreadableData(code, error);
  }
}

/**
 * Converts an error for the client. If the fault is the server's own, it also logs the error and has the file cache
 * repaired, because a corrupt cached file may be the cause.
 */
export function reportError(
  { log, watcher }: { log: Logger; watcher: GenerationWatcher },
  error: unknown,
  route?: string,
): ApiError {
  const apiError = toApiError(error);
  if (apiError.status === 500 || apiError.message === UNREADABLE) {
    log.error({ err: error, route }, "request failed");
    watcher.repairCache();
  }
  return apiError;
}
