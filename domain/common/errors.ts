/** A fault that the user or operator can fix. Its message is shown without a stack, and retrying does not help. */
export class Refusal extends Error {
  override readonly name: string = "Refusal";
}

/** The store lacks the data to answer yet. This must never be shown as an empty answer. */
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

/** The sources are loaded, but the workflow that derives the answer from them has not run yet. */
export class NotBuilt extends NotLoaded {}

/** A request that cannot be carried out. The API turns the kind into a status, and adds `fields` to the body. */
export class RequestFailed extends Refusal {
  override readonly name = "RequestFailed";

  constructor(
    readonly kind: "invalid" | "forbidden" | "not_found" | "conflict" | "upstream_failed" | "unavailable",
    message: string,
    readonly fields: { code: string } & Record<string, unknown>,
  ) {
    super(message);
  }
}

/** The caller is over a rate limit, and may try again after `wait` milliseconds. */
export class RateLimited extends Refusal {
  override readonly name = "RateLimited";

  constructor(
    readonly wait: number,
    readonly hint?: string,
  ) {
    super("Too many requests");
  }
}

/** Returns the error for a request that breaks the API's rules. */
export function badRequest(message: string, fields: Record<string, unknown> = {}): RequestFailed {
  return new RequestFailed("invalid", message, { code: "BAD_REQUEST", ...fields });
}
