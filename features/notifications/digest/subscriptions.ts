// Stores subscriptions in a fixed number of private documents (shards), so that a digest run reads and writes few
// objects.
import { type Static, Type } from "@sinclair/typebox";
import { PrivateCollection } from "../../../buckets/private/collection.js";
import type { Signer } from "../../../buckets/private/secret.js";
import type { Bucket } from "../../../buckets/storage/bucket.js";
import { DAY, HOUR } from "../../../domain/common/time.js";
import type { FollowReading } from "../../../domain/digest/readings.js";

const oneOf = <T extends string>(...words: T[]) => Type.Union(words.map((word) => Type.Literal(word)));

const StoredFollow = Type.Object({
  kind: oneOf("cve", "package", "product"),
  key: Type.String(),
  ecosystem: Type.Optional(Type.String()),
});

const SubscriptionSchema = Type.Object({
  address: Type.String(),
  status: oneOf("pending", "subscribed", "unsubscribed"),
  follows: Type.Array(StoredFollow),
  /** What the last digest knew about each follow, by `followKey`. */
  readings: Type.Record(Type.String(), Type.Unsafe<FollowReading | undefined>(Type.Object({}))),
  /** Tokens are derived from this and the server's secret. None is stored. */
  nonce: Type.String(),
  /** When it got its status. */
  since: Type.Number(),
  lastDigestAt: Type.Union([Type.String(), Type.Null()]),
  /** How many digests went out in the week of the last. */
  sentThatWeek: Type.Optional(Type.Number()),
});

/** One document holds many addresses, each under its keyed hash. */
const ShardSchema = Type.Record(
  Type.String(),
  Type.Object({ mailedAt: Type.Array(Type.Number()), subscription: Type.Union([SubscriptionSchema, Type.Null()]) }),
);

export type Subscription = Static<typeof SubscriptionSchema>;
export type SubscriptionShard = Static<typeof ShardSchema>;

const SUBSCRIPTIONS = new PrivateCollection("subscriptions", ShardSchema);

/** A `confirm` token confirms a pending subscription. A `link` token manages a confirmed one. */
export type TokenPurpose = "confirm" | "link";

export const SUBSCRIPTION_SHARDS = 64;
/** How long a subscription is kept after it got each status. */
const RETENTION = { pending: 48 * HOUR, unsubscribed: 30 * DAY, subscribed: Infinity };

export const shardDocument = (bucket: Bucket, shard: number) => SUBSCRIPTIONS.document(bucket, shard);

export const subscriberDocument = (bucket: Bucket, id: string) =>
  shardDocument(bucket, Number.parseInt(id.slice(0, 2), 16) % SUBSCRIPTION_SHARDS);

/** Returns a keyed hash of an address, which stands for it in tokens and workflows. */
export const subscriberId = (sign: Signer, address: string): string =>
  sign("address", address).toString("hex").slice(0, 32);

/** Returns a token: the subscriber's id and then a signature, of 32 characters each. */
export const signToken = (sign: Signer, purpose: TokenPurpose, id: string, { nonce }: Subscription): string =>
  id + sign(purpose, id, nonce).toString("base64url").slice(0, 32);

/** Returns a shard without its expired subscriptions, and without the times of emails that are a day old. */
export function withoutExpired(shard: SubscriptionShard | null, now: number): SubscriptionShard {
  const entries = Object.entries(shard ?? {}).flatMap(([id, { subscription, mailedAt }]) => {
    const unexpired = {
      subscription: subscription && now - subscription.since < RETENTION[subscription.status] ? subscription : null,
      mailedAt: mailedAt.filter((time) => now - time < DAY),
    };
    return unexpired.subscription || unexpired.mailedAt.length > 0 ? [[id, unexpired] as const] : [];
  });
  return Object.fromEntries(entries);
}

/** Deletes what has expired from every shard. */
export async function deleteExpired(bucket: Bucket, now: number): Promise<void> {
  for (const document of await SUBSCRIPTIONS.documents(bucket)) {
    await document.update((shard) => {
      const remaining = withoutExpired(shard, now);
      return JSON.stringify(remaining) === JSON.stringify(shard) ? undefined : remaining;
    });
  }
}
