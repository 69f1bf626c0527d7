import { randomBytes, randomUUID } from "node:crypto";
import { readLatestManifest } from "../../buckets/generations/generations.js";
import { openSecret } from "../../buckets/private/secret.js";
import type { Store } from "../../buckets/store.js";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { iso } from "../../domain/common/time.js";
import { CHANGE_KINDS } from "../../domain/ingest/changes.js";
import { PROJECT_KINDS } from "../../domain/projects/tracking.js";
import { readChangeFilter } from "../../features/notifications/change-feed.js";
import { allWatches, WATCH_KINDS } from "../../features/notifications/watches/store.js";
import { NEVER, postEvent, allowedHostsOf } from "../../features/notifications/webhooks/delivery.js";
import {
  allEndpoints,
  endpointDocument,
  signingKey,
  type WebhookEndpoint,
} from "../../features/notifications/webhooks/endpoints.js";
import { ALERTS } from "../../features/projects/alerts.js";
import { openStore } from "../../features/schema.js";
import { checkUrl } from "../../sources/http/guarded.js";
import type { Settings } from "../settings/settings.js";
import { secretFileOf, siteUrl, sinceNumber, storeSettings } from "../settings/wiring.js";
import { table } from "../../domain/common/table.js";
import { withRunningSite } from "../temporal/dev-server.js";
import { say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

/** A chat, or an endpoint for some projects, gets the alerts about projects unless it asks for something else. */
function filterOf(settings: Settings): WebhookEndpoint["filter"] {
  const asked = readChangeFilter(settings, [...CHANGE_KINDS, ...WATCH_KINDS, ...PROJECT_KINDS]);
  const projects = settings.projects ?? undefined;
  if (projects && asked.product !== undefined)
    throw new Refusal("--product filters the change feed, and does not go with --projects.");
  const isForProjects = (settings.style !== null || projects !== undefined) && asked.product === undefined;
  return { ...asked, kinds: asked.kinds ?? (isForProjects ? [...PROJECT_KINDS] : undefined), projects };
}

async function add(settings: Settings, { bucket }: Store, url: string): Promise<void> {
  const filter = filterOf(settings);
  const target = { url, allowPrivate: settings["allow-private"] };
  try {
    checkUrl(url, allowedHostsOf(target));
  } catch (error) {
    throw new Refusal(`${messageOf(error)} --allow-private permits HTTP and private addresses.`);
  }
  const id = randomBytes(6).toString("hex");
  const sign = await openSecret(secretFileOf(settings), bucket);
  const cursor = sinceNumber(settings) ?? (await readLatestManifest(bucket)).lastChange;
  const watches = await allWatches(bucket);
  const watchCursors = Object.fromEntries(watches.map(({ uid, lastEvent }) => [uid, lastEvent]));
  const alertCursor = { round: await ALERTS.newest(bucket), index: 0 };
  await endpointDocument(bucket, id).update(() => ({
    id,
    ...target,
    ...(settings.style !== null && { style: settings.style, baseUrl: siteUrl(settings) }),
    addedAt: Date.now(),
    alertCursor,
    filter,
    cursor,
    watchCursors,
    failures: 0,
    lastError: null,
    retryAt: 0,
  }));
  if (settings.format === "json") sayJson({ id, secret: signingKey(sign, id) });
  else if (settings.style !== null)
    say(`Added the webhook ${id}. Its messages link to ${siteUrl(settings)}; --base-url sets that.`);
  else
    say(
      `Added the webhook ${id}, which gets what changes after cursor ${cursor}.`,
      `Verify its signatures with ${signingKey(sign, id)}`,
    );
}

function describeNextTry(retryAt: number): string {
  return retryAt === NEVER ? "stopped until a test succeeds" : `next try ${iso(retryAt).slice(0, 16)}Z`;
}

async function list(settings: Settings, { bucket }: Store): Promise<void> {
  const endpoints = await allEndpoints(bucket);
  const { lastChange } = await readLatestManifest(bucket);
  if (settings.format === "json") {
    sayJson(endpoints);
    return;
  }
  const rows = endpoints.map(({ id, url, filter, cursor, lastError, retryAt }) => [
    id,
    url,
    Object.values(filter).flat().join(", ") || "all",
    lastChange - cursor,
    lastError === null ? "ok" : `${lastError}; ${describeNextTry(retryAt)}`,
  ]);
  say(...(rows.length > 0 ? table(["id", "url", "filter", "behind", "state"], rows) : ["There are no webhooks."]));
}

async function requireEndpoint({ bucket }: Store, id: string) {
  const endpoints = await allEndpoints(bucket);
  const endpoint = endpoints.find((candidate) => candidate.id === id);
  if (!endpoint) throw new Refusal(`There is no webhook "${id}". See "vulnlake webhook list".`);
  return endpoint;
}

async function remove(settings: Settings, store: Store, id: string): Promise<void> {
  await requireEndpoint(store, id);
  await endpointDocument(store.bucket, id).update(() => null);
  if (settings.format === "json") sayJson({ removed: id });
  else say(`Removed the webhook ${id}.`);
}

async function sendTestEvent(settings: Settings, store: Store, id: string): Promise<void> {
  const endpoint = await requireEndpoint(store, id);
  const sign = await openSecret(secretFileOf(settings), store.bucket);
  await postEvent(endpoint, sign, `test_${randomUUID()}`, { kind: "test", observedAt: iso(Date.now()) });
  await endpointDocument(store.bucket, id).update((stored) =>
    stored?.retryAt === NEVER ? { ...stored, retryAt: 0 } : undefined,
  );
  if (settings.format === "json") sayJson({ tested: id });
  else say(`${endpoint.url} took a signed test event.`);
}

export const run: Run = async (settings, [action, target]) => {
  const store = await openStore(storeSettings(settings));
  if (action === "list") await list(settings, store);
  else if (action === "add" && target !== undefined) await add(await withRunningSite(settings), store, target);
  else if (action === "remove" && target !== undefined) await remove(settings, store, target);
  else if (action === "test" && target !== undefined) await sendTestEvent(settings, store, target);
  else throw new Refusal("Use: vulnlake webhook add URL | list | remove ID | test ID");
  return 0;
};
