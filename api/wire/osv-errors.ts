// The OSV API's errors are gRPC statuses.
import { Type } from "@sinclair/typebox";
import { ApiError } from "../http/errors.js";

export const OsvError = Type.Object({
  code: Type.Integer({ description: "A gRPC status code" }),
  message: Type.String(),
});

/** The gRPC status code for each HTTP status. */
const GRPC_CODES: Record<number, number> = { 400: 3, 404: 5, 405: 12, 413: 3, 422: 3, 429: 8, 503: 14 };
const FAILED_PRECONDITION = 9;
const INTERNAL = 13;

export function osvErrorBody(status: number, message: string, fields: Record<string, unknown>): object {
  return { code: fields.code === "NOT_CHECKED" ? FAILED_PRECONDITION : (GRPC_CODES[status] ?? INTERNAL), message };
}

/**
 * Returns the error for a query that could not be judged. It is a 400, because clients retry a 5xx and asking again
 * would not help.
 */
export function notChecked(reason: string, headers: Record<string, string> = {}): ApiError {
  return new ApiError(400, `not checked: ${reason}`, { code: "NOT_CHECKED" }, headers);
}
