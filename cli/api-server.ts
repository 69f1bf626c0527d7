import { createServer } from "node:http";
import { isIP } from "node:net";
import type { Logger } from "pino";
import { createApp } from "../api/app.js";
import { DocumentThreads } from "../api/document-threads.js";
import type { Manifest } from "../buckets/manifest.js";
import { Store } from "../buckets/store.js";
import { SECOND } from "../domain/time.js";
import { upstreamUrl } from "../sources/upstreams.js";
import { Follower } from "../warehouse/follower.js";
import type { Lifetime } from "./lifetime.js";
import { VERSION } from "./package.js";
import { listen } from "./ports.js";
import { clockOf, originOf, type Settings, storeSettings } from "./settings.js";

/** How often to look for a new generation. On S3 each look is a billed request. */
const LOOK_EVERY = { directory: 100, s3: SECOND };
const DRAIN_WITHIN = 3 * SECOND;

export interface ApiServer {
  url: string;
  limits: string;
  follower: Follower;
}

function isLoopback(host: string): boolean {
  return host === "localhost" || host === "::1" || (isIP(host) === 4 && host.startsWith("127."));
}

export async function startApi(settings: Settings, log: Logger, lifetime: Lifetime): Promise<ApiServer> {
  const { host, offline } = settings;
  const store = await Store.open(storeSettings(settings));
  const follower = await Follower.start(
    store,
    store.bucket.location.startsWith("s3://") ? LOOK_EVERY.s3 : LOOK_EVERY.directory,
    {
      swapped: ({ generation }: Manifest) => log.info({ generation }, "serving a new generation"),
      troubled: (cause) => log.error({ cause }, "the newest generation cannot be had"),
    },
  );
  lifetime.defer(() => follower.stop());
  const documents = new DocumentThreads(storeSettings(settings));
  lifetime.defer(() => documents.close());

  const server = createServer({ requestTimeout: 60 * SECOND, keepAliveTimeout: 65 * SECOND });
  const port = await listen(server, host, settings.port, "--port");
  lifetime.defer(async () => {
    const cutOff = setTimeout(() => server.closeAllConnections(), DRAIN_WITHIN);
    await new Promise((closed) => server.close(closed));
    clearTimeout(cutOff);
  });

  const url = `http://${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  const trustedProxies = settings["trusted-proxies"] ?? [];
  const limits = settings.limits ?? (isLoopback(host) && trustedProxies.length === 0 ? "private" : "public");
  const cveServicesUrl = upstreamUrl(originOf(settings).urls, "cve-services");
  const baseUrl = settings["base-url"] ?? url;
  const api = {
    version: VERSION,
    baseUrl,
    limits,
    trustedProxies,
    responseCache: !settings["no-cache"],
    offline,
    cveServicesUrl,
    now: clockOf(settings),
  };
  const answer = createApp(api, follower, documents, log).callback();
  server.on("request", (request, response) => void answer(request, response));
  return { url, limits, follower };
}

export function describeApi({ url, limits }: ApiServer): string {
  return `API          ${url}/api/v1  (limits: ${limits})`;
}
