// Delivers the alerts about projects, the events of watched SBOMs and the change feed to webhook endpoints.
import { readLatestManifest } from "../../../buckets/generations/generations.js";
import type { Manifest } from "../../../buckets/generations/manifest.js";
import { openSecret, type Signer } from "../../../buckets/private/secret.js";
import { BadInput } from "../../../domain/common/errors.js";
import { DAY, HOUR, MINUTE, SECOND } from "../../../domain/common/time.js";
import { shortName } from "../../../domain/matching/ecosystems/ecosystems.js";
import { Unreachable } from "../../../sources/errors.js";
import { ErrorStatus, guardedFetch, type Reachable } from "../../../sources/http/guarded.js";
import { Generation } from "../../../warehouse/generations/generation.js";
import type { JobContext } from "../../job-context.js";
import type { Bucket } from "../../../buckets/storage/bucket.js";
import { ALL_PROJECTS, matchesAny } from "../../../domain/access/roles.js";
import { type Alert, type Message, messageOf } from "../../../domain/projects/alerts.js";
import { ALERTS, alertsAfter, narrowed } from "../../projects/alerts.js";
import { changesAfter } from "../change-feed.js";
import { messageOfChange, styled } from "./styles.js";
import { rescanned } from "../watches/rescan.js";
import { allWatches, type Watch, watchDocument, type WatchEvent } from "../watches/store.js";
import { allEndpoints, endpointDocument, signingKey, type WebhookEndpoint } from "./endpoints.js";

const EVENTS_PER_PAGE = 100;
/** How long one endpoint is served before the others get their turn. */
const LONGEST_TURN = 5 * MINUTE;
const FIRST_BACK_OFF = 30 * SECOND;
const LONGEST_BACK_OFF = 6 * HOUR;

/** Returns what a delivery to an endpoint may connect to: only the host of its URL. */
export function allowedHostsOf({ url, allowPrivate }: Pick<WebhookEndpoint, "url" | "allowPrivate">): Reachable {
  return { hosts: URL.canParse(url) ? [new URL(url).hostname] : [], allowPrivate };
}

/** Posts one event, signed as Standard Webhooks specifies. `messageId` must be the same on every attempt. */
export async function postEvent(
  endpoint: WebhookEndpoint,
  sign: Signer,
  messageId: string,
  event: { kind: string; observedAt: string },
  message = messageOfChange(event),
): Promise<void> {
  const { Webhook } = await import("standardwebhooks");
  const { style, baseUrl = null } = endpoint;
  const plain = { type: event.kind, timestamp: event.observedAt, data: event };
  const body = JSON.stringify(style ? styled(style, message, baseUrl) : plain);
  const now = new Date();
  const signature = new Webhook(signingKey(sign, endpoint.id)).sign(messageId, now, body);
  const headers = {
    "content-type": "application/json",
    "webhook-id": messageId,
    "webhook-timestamp": String(Math.floor(now.getTime() / SECOND)),
    "webhook-signature": signature,
  };
  await guardedFetch(
    endpoint.url,
    allowedHostsOf(endpoint),
    { method: "POST", headers, body, maxBytes: 1 << 30, timeout: 15 * SECOND },
    () => Promise.resolve(),
  );
}

/** Whether any webhook endpoint or watch exists. */
export async function hasListeners({ store }: Pick<JobContext, "store">): Promise<boolean> {
  const endpoints = await allEndpoints(store.bucket);
  const watches = await allWatches(store.bucket);
  return endpoints.length + watches.length > 0;
}

/** Scans again each watch that was last scanned against a generation older than `manifest`. */
async function rescanWatches({ store, progress }: JobContext, manifest: Manifest, time: string): Promise<void> {
  const watches = await allWatches(store.bucket);
  const outdated = watches.filter(({ generation }) => generation < manifest.generation);
  if (outdated.length === 0) return;
  const newest = await Generation.open(store, manifest);
  await newest.use(async (generation) => {
    const context = { generation, now: Date.parse(time) };
    for (const [done, { name }] of outdated.entries()) {
      progress(done, outdated.length);
      await watchDocument(store.bucket, name).update((watch) => (watch ? rescanned(context, watch) : undefined));
    }
  });
}

/** Brings the watches up to date. Returns the ids of the endpoints that have events waiting and are not backing off. */
export async function prepareDeliveries(job: JobContext, time: string): Promise<string[]> {
  const { bucket } = job.store;
  const manifest = await readLatestManifest(bucket);
  await rescanWatches(job, manifest, time);
  const watches = await allWatches(bucket);
  const endpoints = await allEndpoints(bucket);
  const newestRound = await ALERTS.newest(bucket);
  const hasEventsWaiting = ({ cursor, watchCursors, alertCursor }: WebhookEndpoint): boolean =>
    cursor < manifest.lastChange ||
    (alertCursor?.round ?? 0) < newestRound ||
    watches.some(({ uid, lastEvent }) => lastEvent > (watchCursors[uid] ?? 0));
  return endpoints
    .filter((endpoint) => endpoint.retryAt <= Date.now() && hasEventsWaiting(endpoint))
    .map(({ id }) => id);
}

function matchesFilter(
  { kinds, severities, package: name, product, projects }: WebhookEndpoint["filter"],
  { kind, severity, detail }: WatchEvent,
): boolean {
  return (
    product === undefined &&
    matchesAny(projects ?? [ALL_PROJECTS], detail.watch) &&
    (kinds?.includes(kind) ?? true) &&
    (severities?.includes(severity) ?? true) &&
    (name === undefined || [detail.name, shortName(detail.name ?? "")].includes(name))
  );
}

/** One turn of deliveries to an endpoint. Its cursors advance in memory, until `save` stores them. */
interface Turn {
  endpoint: WebhookEndpoint;
  deadline: number;
  post: (messageId: string, event: { kind: string; observedAt: string }, message?: Message) => Promise<void>;
  /** Stores the endpoint. Returns false if it was removed meanwhile, in which case it stays removed. */
  save: () => Promise<boolean>;
}

async function deliverWatchEvents({ endpoint, post }: Turn, watches: readonly Watch[]): Promise<void> {
  for (const { uid, events, lastEvent } of watches) {
    const cursor = endpoint.watchCursors[uid] ?? 0;
    const waiting = events.filter((event) => event.seq > cursor && matchesFilter(endpoint.filter, event));
    for (const event of waiting) {
      await post(`watch_${uid}_${event.seq}`, event);
      endpoint.watchCursors[uid] = event.seq;
    }
    endpoint.watchCursors[uid] = lastEvent;
  }
}

/** Returns an alert with the projects that an endpoint is to hear of, or null if there are none. */
function alertFor({ filter, addedAt = 0 }: WebhookEndpoint, alert: Alert | null): Alert | null {
  const { kinds, severities, package: name, product, projects = [ALL_PROJECTS] } = filter;
  if (!alert || product !== undefined) return null;
  if (kinds?.includes(alert.kind) === false || severities?.includes(alert.severity) === false) return null;
  // An endpoint that gets a watch's own events would otherwise hear of each finding twice.
  const getsWatchEvents = kinds?.includes("watch_finding") ?? true;
  return narrowed(alert, (project) => {
    const hasPackage = project.packages.some(
      (one) => name === undefined || [one.name, shortName(one.name ?? "")].includes(name),
    );
    return (
      project.raisedAt >= addedAt &&
      matchesAny(projects, project.name) &&
      hasPackage &&
      !(project.isWatch && getsWatchEvents)
    );
  });
}

async function deliverAlerts({ endpoint, deadline, post, save }: Turn, bucket: Bucket): Promise<void> {
  for await (const { alert: whole, next, id } of alertsAfter(bucket, endpoint.alertCursor ?? { round: 0, index: 0 })) {
    const alert = alertFor(endpoint, whole);
    if (alert) {
      const { kind, observedAt, id: flaw, severity, projects, ...about } = alert;
      const shown = projects.map(({ name, version, packages, findings }) => ({ name, version, packages, findings }));
      const event = { kind, observedAt, id: flaw, severity, detail: { ...about, projects: shown } };
      await post(id, event, messageOf(alert));
    }
    endpoint.alertCursor = next;
    // A chat has no way to drop a repeat, so each message is recorded at once.
    if (Date.now() > deadline || (alert && !(await save()))) return;
  }
}

async function deliverChanges({ endpoint, deadline, post, save }: Turn, generation: Generation): Promise<void> {
  while (endpoint.cursor < generation.manifest.lastChange && Date.now() < deadline) {
    const stillExists = await save();
    if (!stillExists) return;
    const { changes, next } = await changesAfter(generation, endpoint.cursor, endpoint.filter, EVENTS_PER_PAGE);
    for (const change of changes) {
      await post(`change_${change.cursor}`, change);
      endpoint.cursor = Number(change.cursor);
    }
    endpoint.cursor = next;
  }
}

/** The `retryAt` of an endpoint that has said it is gone. It is the latest time that a date can hold. */
export const NEVER = 8.64e15;
const LONGEST_REQUESTED_WAIT = DAY;

/** Returns when to try an endpoint again. Standard Webhooks asks senders to stop at a 410, and to honour `Retry-After`. */
function nextAttemptAt(error: Error, failuresBefore: number, pauseFactor: number): number {
  const { status, wait } = error instanceof ErrorStatus ? error : { status: null, wait: null };
  if (status === 410) return NEVER;
  const backOff = Math.min(LONGEST_BACK_OFF, FIRST_BACK_OFF * 2 ** failuresBefore) * pauseFactor;
  return Date.now() + Math.max(backOff, Math.min(wait ?? 0, LONGEST_REQUESTED_WAIT));
}

/**
 * Delivers an endpoint's waiting events in order. A failure stops the rest, and doubles the pause before the next try.
 * The cursors are stored before each page of changes, so a crash repeats at most one page, or the watches' events.
 */
export async function deliverEvents(
  { store, outbound, progress }: JobContext,
  id: string,
): Promise<{ endpoint: string; delivered: number; failure: string | null }> {
  const document = endpointDocument(store.bucket, id);
  const endpoint = await document.read();
  const sign = await openSecret(outbound.secretFile, store.bucket);
  const result = { endpoint: id, delivered: 0, failure: null as string | null };
  if (!endpoint) return result;
  const turn: Turn = {
    endpoint,
    deadline: Date.now() + LONGEST_TURN,
    async post(messageId, event, message) {
      await postEvent(endpoint, sign, messageId, event, message);
      Object.assign(endpoint, { failures: 0, lastError: null });
      progress(++result.delivered);
    },
    async save() {
      const saved = await document.update((stored) => (stored ? endpoint : undefined));
      return saved !== null;
    },
  };
  try {
    const watches = await allWatches(store.bucket);
    await deliverAlerts(turn, store.bucket);
    await deliverWatchEvents(turn, watches);
    const newest = await Generation.latest(store);
    await newest.use((generation) => deliverChanges(turn, generation));
  } catch (error) {
    if (!(error instanceof Unreachable || error instanceof BadInput)) throw error;
    endpoint.retryAt = nextAttemptAt(error, endpoint.failures, outbound.pauseFactor);
    endpoint.failures++;
    endpoint.lastError = error.message;
    result.failure = error.message;
  } finally {
    await turn.save();
  }
  return result;
}
