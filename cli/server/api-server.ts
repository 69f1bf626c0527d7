import { createServer, type Server } from "node:http";
import { isIP } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { type ApiParts, createApp, createServices } from "../../api/app.js";
import { DocumentThreads } from "../../api/http/documents/pool.js";
import type { LimitProfile } from "../../api/http/limits.js";
import type { Scraper } from "../../api/http/metrics.js";
import type { ApiSettings } from "../../api/http/services.js";
import type { Manifest } from "../../buckets/generations/manifest.js";
import { lazySecret } from "../../buckets/private/secret.js";
import { Refusal } from "../../domain/common/errors.js";
import { SECOND } from "../../domain/common/time.js";
import { openStore } from "../../features/schema.js";
import { GenerationWatcher } from "../../warehouse/generations/watcher.js";
import type { Lifetime } from "../process/lifetime.js";
import { VERSION } from "../process/package.js";
import { isLoopback } from "../settings/setting-values.js";
import type { Settings } from "../settings/settings.js";
import { accessOf, clockOf, originOf, secretFileOf, storeSettings } from "../settings/wiring.js";
import { temporalJobs } from "../temporal/jobs.js";
import { listen } from "./ports.js";
import { Preparer } from "../../api/http/prepared/preparer.js";

/** How often to check for a new generation, in milliseconds. On S3 each check is a billed request. */
const POLL_EVERY = { directory: 100, s3: SECOND };
/** How long requests that are under way may take once the server is stopping. */
const FINISH_WITHIN = 10 * SECOND;

export interface ApiServer {
  url: string;
  limits: string;
  watcher: GenerationWatcher;
  /** Returns a link that signs its holder in as the operator, or null unless the server is on loopback. */
  signInLink(): string | null;
}

function openIdOf(settings: Settings): ApiSettings["openId"] {
  const { "oidc-issuer": issuer, "oidc-client-id": clientId, "oidc-roles": roles } = settings;
  if (issuer === null && clientId === null && roles === null) return null;
  if (issuer === null || clientId === null || roles === null)
    throw new Refusal("--oidc-issuer, --oidc-client-id and --oidc-roles go together.");
  const { "oidc-client-secret": clientSecret, "oidc-scopes": scopes, "oidc-groups-claim": groupsClaim } = settings;
  return { issuer, clientId, clientSecret, scopes, groupsClaim, roles };
}

export function apiSettings(settings: Settings, baseUrl: string, limits: LimitProfile): ApiSettings {
  const trustedProxies = settings["trusted-proxies"] ?? [];
  return {
    version: VERSION,
    baseUrl,
    limits,
    requiresAuth: settings["require-auth"],
    openId: openIdOf(settings),
    trustedProxies,
    responseCache: !settings["no-cache"],
    sendsMail: (settings.smtp ?? settings.outbox) !== null,
    reachable: { hosts: settings["fetch-hosts"], allowPrivate: settings["allow-private"] },
    urls: originOf(settings).urls,
    ...accessOf(settings),
    now: clockOf(settings),
  };
}

export async function openApiParts(
  settings: Settings,
  log: Logger,
  lifetime: Lifetime,
  onSwap?: () => void,
): Promise<ApiParts> {
  const store = await openStore(storeSettings(settings));
  const watcher = await GenerationWatcher.start(
    store,
    store.bucket.location.startsWith("s3://") ? POLL_EVERY.s3 : POLL_EVERY.directory,
    {
      swapped({ generation }: Manifest) {
        log.info({ generation }, "serving a new generation");
        onSwap?.();
      },
      failed: (cause) => log.error({ cause }, "the newest generation cannot be had"),
    },
  );
  lifetime.defer(() => watcher.stop());
  const documents = new DocumentThreads({ ...storeSettings(settings), version: VERSION });
  lifetime.defer(() => documents.close());
  return {
    watcher,
    documents,
    store,
    secret: lazySecret(secretFileOf(settings), store.bucket),
    jobs: temporalJobs(settings, store, lifetime),
    isStopping: () => lifetime.ending,
    log,
  };
}

async function openPartsWithPreparer(settings: Settings, log: Logger, lifetime: Lifetime): Promise<ApiParts> {
  if (settings["no-prepare"]) return openApiParts(settings, log, lifetime);
  const started: { preparer?: Preparer } = {};
  const parts = await openApiParts(settings, log, lifetime, () => void started.preparer?.follow());
  const preparer = new Preparer(parts, storeSettings(settings));
  started.preparer = preparer;
  lifetime.defer(() => preparer.close());
  void preparer.follow();
  return { ...parts, preparer };
}

/** Stops a server. It first goes on answering for `drainSeconds`, so that a load balancer can notice /ready failing. */
async function stopServer(server: Server, drainSeconds: number): Promise<void> {
  await sleep(drainSeconds * SECOND);
  const deadline = setTimeout(() => server.closeAllConnections(), FINISH_WITHIN);
  const idleCloser = setInterval(() => server.closeIdleConnections(), 100);
  await new Promise((closed) => server.close(closed));
  clearTimeout(deadline);
  clearInterval(idleCloser);
}

export async function startApi(
  settings: Settings,
  log: Logger,
  lifetime: Lifetime,
  scraper?: Scraper,
): Promise<ApiServer> {
  const { host } = settings;
  const parts = await openPartsWithPreparer(settings, log, lifetime);

  const server = createServer({ requestTimeout: 60 * SECOND, keepAliveTimeout: 65 * SECOND });
  const port = await listen(server, host, settings.port, "--port");
  lifetime.defer(() => stopServer(server, settings.drain));

  const url = `http://${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  const isOnlyLocal = isLoopback(host) && settings["trusted-proxies"] === null;
  const limits = settings.limits ?? (isOnlyLocal ? "private" : "public");
  const services = createServices(apiSettings(settings, settings["base-url"] ?? url, limits), parts);
  const answer = createApp(services, scraper).callback();
  server.on("request", (request, response) => {
    if (lifetime.ending) response.setHeader("Connection", "close");
    void answer(request, response);
  });
  const signInLink = () =>
    isOnlyLocal ? `${services.settings.baseUrl}/sign-in?link=${services.sessions.issueLink()}` : null;
  return { url, limits, watcher: parts.watcher, signInLink };
}

export function describeApi({ url, limits }: ApiServer): string[] {
  return [`Site         ${url}`, `API          ${url}/api/v1  (limits: ${limits})`];
}
