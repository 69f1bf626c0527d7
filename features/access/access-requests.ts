// Requests for access to the Nixpkgs dashboard, one for each GitHub account.
import { type Static, Type } from "@sinclair/typebox";
import { PrivateCollection } from "../../buckets/private/collection.js";
import type { Bucket } from "../../buckets/storage/bucket.js";
import { RateLimited, RequestFailed } from "../../domain/common/errors.js";
import { DAY, iso } from "../../domain/common/time.js";
import type { GitHubCaller } from "./github-caller.js";

const AccessRequestSchema = Type.Object({ username: Type.String(), requestedAt: Type.String() });

export type AccessRequest = Static<typeof AccessRequestSchema>;

/** Filed by the account's numeric id, since logins change. */
const ACCESS_REQUESTS = new PrivateCollection("access-requests", AccessRequestSchema);

const ONCE_EVERY = 14 * DAY;

/** Returns the time from which the same account may ask again. */
export const nextRequestTime = ({ requestedAt }: AccessRequest): number => Date.parse(requestedAt) + ONCE_EVERY;

/** Records a request. Throws if the account's last one is too recent. */
export function recordAccessRequest(bucket: Bucket, { id, login }: GitHubCaller, now: number) {
  return ACCESS_REQUESTS.document(bucket, id).update((earlier) => {
    if (earlier && nextRequestTime(earlier) > now) throw new RateLimited(nextRequestTime(earlier) - now);
    return { username: login, requestedAt: iso(now) };
  });
}

/** Reads the request of `username`, which must be the caller's own account. */
export function readAccessRequest(bucket: Bucket, { id, login }: GitHubCaller, username: string) {
  if (login.toLowerCase() !== username.toLowerCase())
    throw new RequestFailed("forbidden", "That is another account's request", { code: "FORBIDDEN" });
  return ACCESS_REQUESTS.document(bucket, id).read();
}
