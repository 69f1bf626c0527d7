// Subscriptions, in a fixed number of private documents, so that a digest run reads and writes few objects.
import { type Static, Type } from "@sinclair/typebox";
import { PrivateCollection } from "../../../buckets/private/collection.js";
import type { Signer } from "../../../buckets/private/secret.js";
import type { Bucket } from "../../../buckets/storage/bucket.js";
import { DAY, HOUR } from "../../../domain/common/time.js";
import type { FollowReading } from "../../../domain/digest/readings.js";

const oneOf = <T extends string>(...words: T[]) => Type.Union(words.map((word) => Type.Literal(word)));

const StoredFollow = Type.Object({
  kind: oneOf("cve", "package"),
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

export type TokenPurpose = "confirm" | "link";

export const SUBSCRIPTION_SHARDS = 64;
const KEPT = { pending: 48 * HOUR, unsubscribed: 30 * DAY, subscribed: Infinity };

export const shardDocument = (bucket: Bucket, shard: number) => SUBSCRIPTIONS.document(bucket, shard);
export const documentOfSubscriber = (bucket: Bucket, id: string) =>
  shardDocument(bucket, Number.parseInt(id.slice(0, 2), 16) % SUBSCRIPTION_SHARDS);
export const subscriberId = (sign: Signer, address: string): string =>
  sign("address", address).toString("hex").slice(0, 32);
export const tokenOf = (sign: Signer, purpose: TokenPurpose, id: string, { nonce }: Subscription): string =>
  id + sign(purpose, id, nonce).toString("base64url").slice(0, 32);

/** Without what has expired. */
export function withoutExpired(shard: SubscriptionShard | null, now: number): SubscriptionShard {
  const entries = Object.entries(shard ?? {}).flatMap(([id, { subscription, mailedAt }]) => {
    const kept = {
      subscription: subscription && now - subscription.since < KEPT[subscription.status] ? subscription : null,
      mailedAt: mailedAt.filter((time) => now - time < DAY),
    };
    return kept.subscription || kept.mailedAt.length > 0 ? [[id, kept] as const] : [];
  });
  return Object.fromEntries(entries);
}

export async function forgetExpired(bucket: Bucket, now: number): Promise<void> {
  for (const document of await SUBSCRIPTIONS.documents(bucket)) {
    await document.update((shard) =>
      JSON.stringify(withoutExpired(shard, now)) === JSON.stringify(shard) ? undefined : withoutExpired(shard, now),
    );
  }
}
