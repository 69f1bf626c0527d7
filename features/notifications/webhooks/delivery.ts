import { readLatestManifest } from "../../../buckets/generations/generations.js";
import { openSecret, type Signer } from "../../../buckets/private/secret.js";
import { BadInput } from "../../../domain/common/errors.js";
import { HOUR, MINUTE, SECOND } from "../../../domain/common/time.js";
import { shortName } from "../../../domain/matching/ecosystems/ecosystems.js";
import { Unreachable } from "../../../sources/errors.js";
import { guardedFetch, type Reachable } from "../../../sources/http/guarded.js";
import { Generation } from "../../../warehouse/generations/generation.js";
import type { JobContext } from "../../job-context.js";
import { type ChangeEntry, type ChangeFilter, changesAfter } from "../change-feed.js";
import { rescanned } from "../watches/rescan.js";
import { allWatches, watchDocument, type WatchEvent } from "../watches/store.js";
import { allEndpoints, endpointDocument, signingKey, type WebhookEndpoint } from "./endpoints.js";

const EVENTS_PER_PAGE = 100;
/** Then the other endpoints get their turn. */
const LONGEST_TURN = 5 * MINUTE;
const LONGEST_BACK_OFF = 6 * HOUR;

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
  const manifest = await readLatestManifest(bucket);
  const behind = (await allWatches(bucket)).filter(({ generation }) => generation < manifest.generation);
  if (behind.length > 0) {
    await (
      await Generation.open(store, manifest)
    ).use(async (generation) => {
      for (const [done, { name }] of behind.entries()) {
        progress(done, behind.length);
        await watchDocument(bucket, name).update((watch) =>
          watch ? rescanned({ generation, now: Date.parse(time) }, watch) : undefined,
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
      await Generation.latest(store)
    ).use(async (generation) => {
      while (endpoint.cursor < generation.manifest.lastChange && Date.now() < deadline && (await save())) {
        const { changes, next } = await changesAfter(generation, endpoint.cursor, endpoint.filter, EVENTS_PER_PAGE);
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
