/** A fault that the user or operator can mend. Its message is shown without a stack, and retrying does not help. */
export class Refusal extends Error {
  override readonly name: string = "Refusal";
}

/** The store cannot answer yet. Never to be shown as an empty answer. */
export class NotLoaded extends Refusal {
  override readonly name = "NotLoaded";
}

/** A user's document that cannot be used. The API turns the kind into a status. */
export class BadInput extends Refusal {
  override readonly name = "BadInput";

  constructor(
    readonly kind: "malformed" | "unsupported" | "too_large",
    message: string,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error.message === "" && error instanceof AggregateError) return messageOf(error.errors[0]);
  return error.message || error.name;
}

export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** The message beneath the errors in which Temporal wraps a failure. */
export function rootMessage(error: unknown): string {
  const wrappers = ["ActivityFailure", "ChildWorkflowFailure", "WorkflowFailedError", "ServiceError"];
  return error instanceof Error && wrappers.includes(error.name) && error.cause
    ? rootMessage(error.cause)
    : messageOf(error);
}

/** The sources are there, and the workflow that derives this from them has not run yet. */
export class NotBuilt extends NotLoaded {}
