import { messageOf } from "../../domain/common/errors.js";

/** Returns the message of the original failure, beneath the errors in which Temporal wraps it. */
export function rootMessage(error: unknown): string {
  const wrappers = ["ActivityFailure", "ChildWorkflowFailure", "WorkflowFailedError", "ServiceError"];
  return error instanceof Error && wrappers.includes(error.name) && error.cause
    ? rootMessage(error.cause)
    : messageOf(error);
}
