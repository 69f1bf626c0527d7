// The mail jobs. Their arguments and results hold no address and no token.
import type { FileRef } from "../../../buckets/generations/manifest.js";
import { openSecret } from "../../../buckets/private/secret.js";
import type { Bucket } from "../../../buckets/storage/bucket.js";
import { STAGING } from "../../../buckets/storage/keys.js";
import { mapConcurrently } from "../../../domain/common/lists.js";
import { shorten } from "../../../domain/common/text.js";
import { DAY, isoDate } from "../../../domain/common/time.js";
import { followKey, followLabel } from "../../../domain/digest/follows.js";
import { newsOf, type TakenReading } from "../../../domain/digest/readings.js";
import type { DatasetStore } from "../../../warehouse/datasets/schema.js";
import type { ReportProgress } from "../../../warehouse/datasets/writer.js";
import { Generation } from "../../../warehouse/generations/generation.js";
import type { JobContext } from "../../job-context.js";
import { confirmationLetter, digestLetter, type LetterSection, manageLetter } from "./letters.js";
import { MAIL_CONNECTIONS, MailFailure, withMailer } from "./mailer.js";
import { takeReading } from "./readings.js";
import {
  documentOfSubscriber,
  shardDocument,
  type Subscription,
  SUBSCRIPTION_SHARDS,
  type SubscriptionShard,
  tokenOf,
} from "./subscriptions.js";

export interface DigestRun {
  readings: FileRef;
  /** The shards that have subscribers. */
  shards: number[];
  follows: number;
  time: string;
  baseUrl: string;
}

export interface DigestCounts {
  sent: number;
  quiet: number;
  refused: number;
}

const subscribersIn = (shard: SubscriptionShard | null): [string, Subscription][] =>
  Object.entries(shard ?? {}).flatMap(([id, entry]) =>
    entry?.subscription?.status === "subscribed" ? [[id, entry.subscription]] : [],
  );

/** The Monday of its week. */
const weekOf = (time: string): string => isoDate(Date.parse(time) - ((new Date(time).getUTCDay() + 6) % 7) * DAY);

export async function sendWelcome({ store, outbound }: JobContext, id: string, baseUrl: string): Promise<void> {
  const sign = await openSecret(outbound.secretFile, store.bucket);
  const subscription = (await documentOfSubscriber(store.bucket, id).read())?.[id]?.subscription;
  if (!subscription) return;
  const letter =
    subscription.status === "pending"
      ? confirmationLetter(baseUrl, tokenOf(sign, "confirm", id, subscription))
      : manageLetter(baseUrl, tokenOf(sign, "link", id, subscription));
  await withMailer(outbound, (mailer) => mailer.send(subscription.address, letter));
}

/** Reads each distinct follow once, all from one generation. */
export async function readFollowed(
  store: DatasetStore,
  time: string,
  progress: ReportProgress,
): Promise<{ readings: Map<string, TakenReading>; shards: number[] }> {
  const [readings, shards] = [new Map<string, TakenReading>(), [] as number[]];
  await (
    await Generation.latest(store)
  ).use(async (generation) => {
    for (let shard = 0; shard < SUBSCRIPTION_SHARDS; shard++) {
      const subscribers = subscribersIn(await shardDocument(store.bucket, shard).read());
      if (subscribers.length > 0) shards.push(shard);
      for (const follow of subscribers.flatMap(([, { follows }]) => follows)) {
        if (!readings.has(followKey(follow)))
          readings.set(followKey(follow), takeReading({ generation, now: Date.parse(time) }, follow));
      }
      progress(readings.size);
    }
  });
  return { readings, shards };
}

export async function prepareDigest(
  { store, progress }: JobContext,
  time: string,
  baseUrl: string,
): Promise<DigestRun> {
  const { readings, shards } = await readFollowed(store, time, progress);
  return { readings: await store.keepJson([...readings], STAGING), shards, follows: readings.size, time, baseUrl };
}

/** What each subscriber of a shard is due, and the readings that would then stand. */
export async function draftDigests(
  bucket: Bucket,
  shard: number,
  readings: ReadonlyMap<string, TakenReading>,
  baseUrl: string,
) {
  return subscribersIn(await shardDocument(bucket, shard).read()).map(([id, subscription]) => {
    const draft = {
      id,
      subscription,
      changed: [] as LetterSection[],
      unchecked: [] as string[],
      next: {} as Subscription["readings"],
    };
    for (const follow of subscription.follows) {
      const key = followKey(follow);
      const taken = readings.get(key);
      // It was added after the readings were taken.
      if (!taken) continue;
      const { changes, unchecked, next } = newsOf(subscription.readings[key], taken);
      draft.next[key] = next;
      if (unchecked !== undefined) draft.unchecked.push(`${followLabel(follow)}: ${unchecked}.`);
      if (changes.length === 0) continue;
      const url =
        follow.kind === "cve" ? `${baseUrl}/cve/${follow.key}` : `${baseUrl}/package/${encodeURIComponent(follow.key)}`;
      draft.changed.push({
        heading: followLabel(follow) + ("title" in taken && taken.title ? `: ${shorten(taken.title, 120)}` : ""),
        url,
        lines: changes,
      });
    }
    return draft;
  });
}

/** A reading advances only after its digest has gone out. A quiet subscriber gains only the readings that it lacked. */
export async function sendDigests(
  { store, outbound, progress }: JobContext,
  { time, baseUrl, ...run }: DigestRun,
  shards: number[],
): Promise<DigestCounts> {
  const sign = await openSecret(outbound.secretFile, store.bucket);
  const readings = new Map(await store.fetchJson<[string, TakenReading][]>(run.readings));
  const counts = { sent: 0, quiet: 0, refused: 0 };
  const week = weekOf(time);
  await withMailer(outbound, async (mailer) => {
    for (const shard of shards) {
      const advanced = new Map<
        string,
        {
          nonce: string;
          readings: Subscription["readings"];
          sent?: Pick<Subscription, "lastDigestAt" | "sentThatWeek">;
        }
      >();
      const sending = mapConcurrently(
        await draftDigests(store.bucket, shard, readings, baseUrl),
        MAIL_CONNECTIONS,
        async ({ id, subscription, changed, unchecked, next }) => {
          const { nonce, address, lastDigestAt, sentThatWeek = 0 } = subscription;
          progress(counts.sent + counts.quiet + counts.refused);
          if (changed.length === 0) {
            const lacked = Object.entries(next).filter(([key, reading]) => reading && !subscription.readings[key]);
            if (lacked.length > 0) advanced.set(id, { nonce, readings: Object.fromEntries(lacked) });
            return counts.quiet++;
          }
          // A repeat of one digest keeps its id. A further digest in the same week is another message.
          const earlier = lastDigestAt !== null && weekOf(lastDigestAt) === week ? sentThatWeek : 0;
          const messageId = `<${sign("message", id, nonce).toString("hex").slice(0, 24)}.${week}${earlier > 0 ? `.${earlier}` : ""}@vulnlake.invalid>`;
          try {
            await mailer.send(address, {
              ...digestLetter(baseUrl, tokenOf(sign, "link", id, subscription), changed, unchecked),
              messageId,
            });
          } catch (error) {
            if (error instanceof MailFailure && error.onlyThisOne) return counts.refused++;
            throw error;
          }
          advanced.set(id, { nonce, readings: next, sent: { lastDigestAt: time, sentThatWeek: earlier + 1 } });
          return counts.sent++;
        },
      );
      await sending.finally(() =>
        shardDocument(store.bucket, shard).update((stored) => {
          for (const [id, { nonce, readings: fresh, sent }] of advanced) {
            const subscription = stored?.[id]?.subscription;
            if (subscription?.nonce !== nonce) continue;
            const kept = subscription.follows
              .map(followKey)
              .map((key) => [key, fresh[key] ?? subscription.readings[key]] as const);
            Object.assign(subscription, sent, { readings: Object.fromEntries(kept) });
          }
          return advanced.size > 0 ? stored : undefined;
        }),
      );
    }
  });
  return counts;
}
