import { randomUUID } from "node:crypto";
import { openSecret } from "../../buckets/private/secret.js";
import { groupBy } from "../../domain/common/lists.js";
import { followKey } from "../../domain/digest/follows.js";
import { subscriberDocument, subscriberId } from "../../features/notifications/digest/subscriptions.js";

/** Stores confirmed subscriptions in bulk. Their readings say "unscored and reserved", so each is due a digest. */
export async function seedSubscribers(bucket, secretFile, count, followsOf) {
  const sign = await openSecret(secretFile, bucket);
  const entries = Array.from({ length: count }, (_, index) => {
    const [address, follows] = [`reader${index}@example.com`, followsOf(index).map((key) => ({ kind: "cve", key }))];
    const readings = Object.fromEntries(
      follows.map((follow) => [followKey(follow), { state: "RESERVED", score: null }]),
    );
    const subscription = {
      address,
      status: "subscribed",
      follows,
      readings,
      nonce: randomUUID(),
      since: 0,
      lastDigestAt: null,
    };
    return [subscriberId(sign, address), { mailedAt: [], subscription }];
  });
  for (const shard of groupBy(entries, ([id]) => subscriberDocument(bucket, id).name).values())
    await subscriberDocument(bucket, shard[0][0]).update(() => Object.fromEntries(shard));
}
