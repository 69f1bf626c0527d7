// The jobs that send the welcome email and the weekly digest. Their arguments and results hold no address and no token.
import type { FileRef } from "../../../buckets/generations/manifest.js";
import { openSecret, type Signer } from "../../../buckets/private/secret.js";
import type { Bucket } from "../../../buckets/storage/bucket.js";
import { STAGING } from "../../../buckets/storage/keys.js";
import { mapConcurrently } from "../../../domain/common/lists.js";
import { shorten } from "../../../domain/common/text.js";
import { DAY, isoDate } from "../../../domain/common/time.js";
import { type Follow, followKey, followLabel } from "../../../domain/digest/follows.js";
import { compareReadings, type CurrentReading } from "../../../domain/digest/readings.js";
import type { DatasetStore } from "../../../warehouse/datasets/schema.js";
import type { ReportProgress } from "../../../warehouse/datasets/writer.js";
import { Generation } from "../../../warehouse/generations/generation.js";
import type { JobContext } from "../../job-context.js";
import { confirmationLetter, digestLetter, type LetterSection, manageLetter } from "./letters.js";
import { MAIL_CONNECTIONS, type Mailer, MailFailure, withMailer } from "./mailer.js";
import { takeReading } from "./readings.js";
import {
  subscriberDocument,
  shardDocument,
  type Subscription,
  SUBSCRIPTION_SHARDS,
  type SubscriptionShard,
  signToken,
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
  /** The subscribers for whom nothing had changed. */
  quiet: number;
  /** The digests that the mail server refused. */
  refused: number;
}

const subscribersIn = (shard: SubscriptionShard | null): [string, Subscription][] =>
  Object.entries(shard ?? {}).flatMap(([id, entry]) =>
    entry.subscription?.status === "subscribed" ? [[id, entry.subscription]] : [],
  );

/** Returns the date of the Monday that starts the week of a time. */
const mondayOf = (time: string): string => isoDate(Date.parse(time) - ((new Date(time).getUTCDay() + 6) % 7) * DAY);

/** Emails a pending subscriber the link that confirms, and any other the link that manages the subscription. */
export async function sendWelcome({ store, outbound }: JobContext, id: string, baseUrl: string): Promise<void> {
  const sign = await openSecret(outbound.secretFile, store.bucket);
  const shard = await subscriberDocument(store.bucket, id).read();
  const subscription = shard?.[id]?.subscription;
  if (!subscription) return;
  const letter =
    subscription.status === "pending"
      ? confirmationLetter(baseUrl, signToken(sign, "confirm", id, subscription))
      : manageLetter(baseUrl, signToken(sign, "link", id, subscription));
  await withMailer(outbound, (mailer) => mailer.send(subscription.address, letter));
}

/** Reads each distinct follow once, all from one generation. */
export async function readFollowed(
  store: DatasetStore,
  time: string,
  progress: ReportProgress,
): Promise<{ readings: Map<string, CurrentReading>; shards: number[] }> {
  const readings = new Map<string, CurrentReading>();
  const shards: number[] = [];
  const newest = await Generation.latest(store);
  await newest.use(async (generation) => {
    for (let shard = 0; shard < SUBSCRIPTION_SHARDS; shard++) {
      const subscribers = subscribersIn(await shardDocument(store.bucket, shard).read());
      if (subscribers.length > 0) shards.push(shard);
      for (const follow of subscribers.flatMap(([, { follows }]) => follows)) {
        const key = followKey(follow);
        if (!readings.has(key)) readings.set(key, takeReading({ generation, now: Date.parse(time) }, follow));
      }
      progress(readings.size);
    }
  });
  return { readings, shards };
}

/** Takes the readings for a digest run, and stores them where the jobs that send can fetch them. */
export async function prepareDigest(
  { store, progress }: JobContext,
  time: string,
  baseUrl: string,
): Promise<DigestRun> {
  const { readings, shards } = await readFollowed(store, time, progress);
  return { readings: await store.keepJson([...readings], STAGING), shards, follows: readings.size, time, baseUrl };
}

/** One subscriber's digest, before it is sent. */
interface DigestDraft {
  id: string;
  subscription: Subscription;
  /** A section for each follow that has changed. Without any, no digest is sent. */
  changed: LetterSection[];
  /** A line for each follow that could not be checked in full. */
  unchecked: string[];
  /** The readings to store once the digest has been sent. */
  next: Subscription["readings"];
}

function followSection(follow: Follow, taken: CurrentReading, changes: string[], baseUrl: string): LetterSection {
  const title = "title" in taken && taken.title ? `: ${shorten(taken.title, 120)}` : "";
  const path = {
    cve: `cve/${follow.key}`,
    package: `package/${encodeURIComponent(follow.key)}`,
    product: `search?q=${encodeURIComponent(follow.key.replace(/[:_]/g, " "))}`,
  }[follow.kind];
  return { heading: followLabel(follow) + title, url: `${baseUrl}/${path}`, lines: changes };
}

/** Drafts the digest of each subscriber in a shard, by comparing the stored readings with the new ones. */
export async function draftDigests(
  bucket: Bucket,
  shard: number,
  readings: ReadonlyMap<string, CurrentReading>,
  baseUrl: string,
): Promise<DigestDraft[]> {
  const stored = await shardDocument(bucket, shard).read();
  return subscribersIn(stored).map(([id, subscription]) => {
    const draft: DigestDraft = { id, subscription, changed: [], unchecked: [], next: {} };
    for (const follow of subscription.follows) {
      const key = followKey(follow);
      const taken = readings.get(key);
      // The follow was added after the readings were taken.
      if (!taken) continue;
      const { changes, unchecked, next } = compareReadings(subscription.readings[key], taken);
      draft.next[key] = next;
      if (unchecked !== undefined) draft.unchecked.push(`${followLabel(follow)}: ${unchecked}.`);
      if (changes.length > 0) draft.changed.push(followSection(follow, taken, changes, baseUrl));
    }
    return draft;
  });
}

/** What a digest run changes in one subscription. */
interface SubscriptionUpdate {
  /** The update is dropped if the subscription has been replaced by one with another nonce. */
  nonce: string;
  readings: Subscription["readings"];
  sent?: Pick<Subscription, "lastDigestAt" | "sentThatWeek">;
}

interface Sender {
  mailer: Mailer;
  sign: Signer;
  time: string;
  baseUrl: string;
}

/** Sends one digest, unless nothing has changed. Returns the outcome, and what must be stored because of it. */
async function sendDigest(
  { mailer, sign, time, baseUrl }: Sender,
  { id, subscription, changed, unchecked, next }: DigestDraft,
): Promise<{ outcome: keyof DigestCounts; update?: SubscriptionUpdate }> {
  const { nonce, address, lastDigestAt, sentThatWeek = 0 } = subscription;
  if (changed.length === 0) {
    const firstReadings = Object.entries(next).filter(([key, reading]) => reading && !subscription.readings[key]);
    if (firstReadings.length === 0) return { outcome: "quiet" };
    return { outcome: "quiet", update: { nonce, readings: Object.fromEntries(firstReadings) } };
  }

  // A digest that is sent again keeps its message id. A further digest in the same week gets a new one.
  const week = mondayOf(time);
  const sentBefore = lastDigestAt !== null && mondayOf(lastDigestAt) === week ? sentThatWeek : 0;
  const recipient = sign("message", id, nonce).toString("hex").slice(0, 24);
  const messageId = `<${recipient}.${week}${sentBefore > 0 ? `.${sentBefore}` : ""}@vulnlake.invalid>`;
  const letter = digestLetter(baseUrl, signToken(sign, "link", id, subscription), changed, unchecked);
  try {
    await mailer.send(address, { ...letter, messageId });
  } catch (error) {
    if (error instanceof MailFailure && error.onlyThisOne) return { outcome: "refused" };
    throw error;
  }
  const sent = { lastDigestAt: time, sentThatWeek: sentBefore + 1 };
  return { outcome: "sent", update: { nonce, readings: next, sent } };
}

/** Stores the updates of a shard, by subscriber. Readings are kept only for what each subscriber still follows. */
function saveUpdates(bucket: Bucket, shard: number, updates: ReadonlyMap<string, SubscriptionUpdate>) {
  return shardDocument(bucket, shard).update((stored) => {
    for (const [id, { nonce, readings, sent }] of updates) {
      const subscription = stored?.[id]?.subscription;
      if (subscription?.nonce !== nonce) continue;
      const merged = subscription.follows
        .map(followKey)
        .map((key) => [key, readings[key] ?? subscription.readings[key]] as const);
      Object.assign(subscription, sent, { readings: Object.fromEntries(merged) });
    }
    return updates.size > 0 ? stored : undefined;
  });
}

/**
 * Sends the digests of some shards. A stored reading is replaced only after its digest has been sent, so a subscriber
 * who gets no digest gains only the readings that were missing.
 */
export async function sendDigests(
  { store, outbound, progress }: JobContext,
  { time, baseUrl, ...run }: DigestRun,
  shards: number[],
): Promise<DigestCounts> {
  const sign = await openSecret(outbound.secretFile, store.bucket);
  const readings = new Map(await store.fetchJson<[string, CurrentReading][]>(run.readings));
  const counts = { sent: 0, quiet: 0, refused: 0 };
  await withMailer(outbound, async (mailer) => {
    for (const shard of shards) {
      const drafts = await draftDigests(store.bucket, shard, readings, baseUrl);
      const updates = new Map<string, SubscriptionUpdate>();
      const sending = mapConcurrently(drafts, MAIL_CONNECTIONS, async (draft) => {
        progress(counts.sent + counts.quiet + counts.refused);
        const { outcome, update } = await sendDigest({ mailer, sign, time, baseUrl }, draft);
        if (update) updates.set(draft.id, update);
        counts[outcome]++;
      });
      // The digests that were sent are recorded even if a later one fails.
      await sending.finally(() => saveUpdates(store.bucket, shard, updates));
    }
  });
  return counts;
}
