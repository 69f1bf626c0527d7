import type { Bucket } from "../buckets/bucket.js";
import { latestGeneration } from "../buckets/generations.js";
import { PrivateDocument } from "../buckets/private.js";
import { openSecret, type Signer } from "../buckets/secret.js";
import { BadInput } from "../domain/errors.js";
import { isPresent } from "../domain/lists.js";
import { shortName } from "../domain/packages/ecosystems.js";
import { HOUR, MINUTE, SECOND } from "../domain/time.js";
import { Unreachable } from "../sources/errors.js";
import { guardedFetch, type Reachable } from "../sources/fetch/guarded.js";
import { changesAfter, type ChangeEntry, type ChangeFilter } from "../warehouse/answers/changes.js";
import { Snapshot } from "../warehouse/snapshot.js";
import { allWatches, rescanned, watchDocument, type WatchEvent } from "../warehouse/watches.js";
import type { JobContext } from "./context.js";

export interface WebhookEndpoint {
  id: string;
  url: string;
  allowPrivate: boolean;
  filter: ChangeFilter;
  /** The last change that it has had, and the last event of each watch. */
  cursor: number;
  watchCursors: Record<string, number | undefined>;
  failures: number;
  lastError: string | null;
  retryAt: number;
}

const EVENTS_PER_PAGE = 100;
/** Then the other endpoints get their turn. */
const LONGEST_TURN = 5 * MINUTE;
const LONGEST_BACK_OFF = 6 * HOUR;

export const endpointDocument = (bucket: Bucket, id: string) =>
  new PrivateDocument<WebhookEndpoint>(bucket, `webhooks/${id}`);
export const signingKey = (sign: Signer, id: string): string => `whsec_${sign("webhook", id).toString("base64")}`;

export async function allEndpoints(bucket: Bucket): Promise<WebhookEndpoint[]> {
  return (
    await Promise.all(
      (await PrivateDocument.allIn<WebhookEndpoint>(bucket, "webhooks")).map((document) => document.read()),
    )
  ).filter(isPresent);
}

export function reachableFor({ url, allowPrivate }: Pick<WebhookEndpoint, "url" | "allowPrivate">): Reachable {
  return { hosts: URL.canParse(url) ? [new URL(url).hostname] : [], allowPrivate };
}

/** In the Standard Webhooks form. `messageId` is the same on every attempt. */
export async function postEvent(
  endpoint: WebhookEndpoint,
  sign: Signer,
  messageId: string,
  event: { kind: string; observedAt: string },
): Promise<void> {
  const { Webhook } = await import("standardwebhooks");
  const [body, now] = [JSON.stringify({ type: event.kind, timestamp: event.observedAt, data: event }), new Date()];
  const signature = new Webhook(signingKey(sign, endpoint.id)).sign(messageId, now, body);
  const headers = {
    "content-type": "application/json",
    "webhook-id": messageId,
    "webhook-timestamp": String(Math.floor(now.getTime() / SECOND)),
    "webhook-signature": signature,
  };
  await guardedFetch(
    endpoint.url,
    reachableFor(endpoint),
    { method: "POST", headers, body, maxBytes: 1 << 30, timeout: 15 * SECOND },
    () => Promise.resolve(),
  );
}

export async function hasListeners({ store }: Pick<JobContext, "store">): Promise<boolean> {
  return (await allEndpoints(store.bucket)).length + (await allWatches(store.bucket)).length > 0;
}

/** Gives the endpoints that have something waiting and are not backing off. */
export async function prepareDeliveries({ store, progress }: JobContext, time: string): Promise<string[]> {
  const { bucket } = store;
  const manifest = await latestGeneration(bucket);
  const behind = (await allWatches(bucket)).filter(({ generation }) => generation < manifest.generation);
  if (behind.length > 0) {
    await (
      await Snapshot.open(store, manifest)
    ).use(async (snapshot) => {
      for (const [done, { name }] of behind.entries()) {
        progress(done, behind.length);
        await watchDocument(bucket, name).update((watch) =>
          watch ? rescanned({ snapshot, now: Date.parse(time) }, watch) : undefined,
        );
      }
    });
  }
  const watches = await allWatches(bucket);
  const waits = ({ cursor, watchCursors }: WebhookEndpoint): boolean =>
    cursor < manifest.lastChange || watches.some(({ uid, lastEvent }) => lastEvent > (watchCursors[uid] ?? 0));
  return (await allEndpoints(bucket))
    .filter((endpoint) => endpoint.retryAt <= Date.now() && waits(endpoint))
    .map(({ id }) => id);
}

function passes({ kinds, severities, package: name }: ChangeFilter, { kind, severity, detail }: WatchEvent): boolean {
  return (
    (kinds?.includes(kind) ?? true) &&
    (severities?.includes(severity) ?? true) &&
    (name === undefined || [detail.name, shortName(detail.name ?? "")].includes(name))
  );
}

/** In order, and a failure stops the rest. The cursors are stored after each page, so a crash repeats at most one. */
export async function deliverEvents(
  { store, outbound, progress }: JobContext,
  id: string,
): Promise<{ endpoint: string; delivered: number; failure: string | null }> {
  const document = endpointDocument(store.bucket, id);
  const [endpoint, sign] = [await document.read(), await openSecret(outbound.secretFile, store.bucket)];
  const result = { endpoint: id, delivered: 0, failure: null as string | null };
  if (!endpoint) return result;
  const post = async (messageId: string, event: ChangeEntry | WatchEvent): Promise<void> => {
    await postEvent(endpoint, sign, messageId, event);
    Object.assign(endpoint, { failures: 0, lastError: null });
    progress(++result.delivered);
  };
  // An endpoint that was removed meanwhile stays removed.
  const save = async (): Promise<boolean> => (await document.update((held) => (held ? endpoint : undefined))) !== null;
  const deadline = Date.now() + LONGEST_TURN;
  try {
    for (const { uid, events, lastEvent } of await allWatches(store.bucket)) {
      for (const event of events.filter(
        (one) => one.seq > (endpoint.watchCursors[uid] ?? 0) && passes(endpoint.filter, one),
      )) {
        await post(`watch_${uid}_${event.seq}`, event);
        endpoint.watchCursors[uid] = event.seq;
      }
      endpoint.watchCursors[uid] = lastEvent;
    }
    await (
      await Snapshot.latest(store)
    ).use(async (snapshot) => {
      while (endpoint.cursor < snapshot.manifest.lastChange && Date.now() < deadline && (await save())) {
        const { changes, next } = await changesAfter(snapshot, endpoint.cursor, endpoint.filter, EVENTS_PER_PAGE);
        for (const change of changes) {
          await post(`change_${change.cursor}`, change);
          endpoint.cursor = Number(change.cursor);
        }
        endpoint.cursor = next;
      }
    });
  } catch (error) {
    if (!(error instanceof Unreachable || error instanceof BadInput)) throw error;
    result.failure = endpoint.lastError = error.message;
    endpoint.retryAt =
      Date.now() + Math.min(LONGEST_BACK_OFF, 30 * SECOND * 2 ** endpoint.failures++) * outbound.pauseFactor;
  } finally {
    await save();
  }
  return result;
}
