// Subscriptions, in a fixed number of private documents, so that a digest run reads and writes few objects.
import type { Bucket } from "../../buckets/bucket.js";
import { PrivateDocument } from "../../buckets/private.js";
import type { Signer } from "../../buckets/secret.js";
import type { Follow } from "../../domain/digest/follows.js";
import type { FollowReading } from "../../domain/digest/readings.js";
import { DAY, HOUR } from "../../domain/time.js";

export interface Subscription {
  address: string;
  status: "pending" | "subscribed" | "unsubscribed";
  follows: Follow[];
  /** By `followKey`. */
  readings: Record<string, FollowReading | undefined>;
  /** Tokens are derived from this and the server's secret. None is stored. */
  nonce: string;
  /** When it got its status. */
  since: number;
  lastDigestAt: string | null;
  /** How many digests went out in the week of the last. */
  sentThatWeek?: number;
}

/** By the keyed hash of the address. */
export type SubscriptionShard = Record<string, { mailedAt: number[]; subscription: Subscription | null } | undefined>;
export type TokenPurpose = "confirm" | "link";

export const SUBSCRIPTION_SHARDS = 64;
const KEPT = { pending: 48 * HOUR, unsubscribed: 30 * DAY, subscribed: Infinity };

export const shardDocument = (bucket: Bucket, shard: number) =>
  new PrivateDocument<SubscriptionShard>(bucket, `subscriptions/${shard}`);
export const documentOfSubscriber = (bucket: Bucket, id: string) =>
  shardDocument(bucket, Number.parseInt(id.slice(0, 2), 16) % SUBSCRIPTION_SHARDS);
export const subscriberId = (sign: Signer, address: string): string =>
  sign("address", address).toString("hex").slice(0, 32);
export const tokenOf = (sign: Signer, purpose: TokenPurpose, id: string, { nonce }: Subscription): string =>
  id + sign(purpose, id, nonce).toString("base64url").slice(0, 32);

/** Without what has expired. */
export function withoutExpired(shard: SubscriptionShard | null, now: number): SubscriptionShard {
  const entries = Object.entries(shard ?? {}).flatMap(([id, { subscription = null, mailedAt = [] } = {}]) => {
    const kept = {
      subscription: subscription && now - subscription.since < KEPT[subscription.status] ? subscription : null,
      mailedAt: mailedAt.filter((time) => now - time < DAY),
    };
    return kept.subscription || kept.mailedAt.length > 0 ? [[id, kept] as const] : [];
  });
  return Object.fromEntries(entries);
}

export async function forgetExpired(bucket: Bucket, now: number): Promise<void> {
  for (const document of await PrivateDocument.allIn<SubscriptionShard>(bucket, "subscriptions")) {
    await document.update((shard) =>
      JSON.stringify(withoutExpired(shard, now)) === JSON.stringify(shard) ? undefined : withoutExpired(shard, now),
    );
  }
}
