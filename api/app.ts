import Koa from "koa";
import type { Logger } from "pino";
import type { Signer } from "../buckets/secret.js";
import type { Store } from "../buckets/store.js";
import { CveServices } from "../sources/cve-services.js";
import { upstreamUrl } from "../sources/upstreams.js";
import type { Follower } from "../warehouse/follower.js";
import { Allocations } from "./allocations.js";
import { clientAddresses } from "./client-address.js";
import type { DocumentThreads } from "./document-threads.js";
import type { Jobs } from "./jobs.js";
import { Limiter } from "./limits.js";
import { Live } from "./live.js";
import { Metrics, type Scraper } from "./metrics.js";
import { envelope } from "./middleware/envelope.js";
import { limits } from "./middleware/limits.js";
import { observe } from "./middleware/observe.js";
import type { RequestState } from "./middleware/state.js";
import { Refreshes } from "./refreshes.js";
import { router, unknownPath } from "./router.js";
import { ROUTES } from "./routes/index.js";
import type { ApiSettings, Services } from "./services.js";
import { Subscribers } from "./subscribers.js";

export interface ApiParts {
  follower: Follower;
  documents: DocumentThreads;
  jobs: Jobs;
  store: Store;
  secret: () => Promise<Signer>;
  log: Logger;
  isStopping: () => boolean;
}

export function createServices(settings: ApiSettings, parts: ApiParts): Services {
  const allocations = new Allocations(new CveServices(upstreamUrl(settings.urls, "cve-services"), settings.offline));
  return {
    ...parts,
    settings,
    allocations,
    live: new Live(settings),
    refreshes: new Refreshes(parts.jobs, parts.follower),
    subscribers: new Subscribers(settings, parts),
    routes: ROUTES,
  };
}

export function createApp(services: Services, scraper?: Scraper): Koa<RequestState> {
  const { settings, log } = services;
  const limiter = new Limiter(settings.limits);
  const metrics = new Metrics(services, scraper);
  const clientOf = clientAddresses(settings.trustedProxies);
  const app = new Koa<RequestState>();
  app.on("error", (error: unknown) => log.debug({ err: error }, "connection failed"));
  return app
    .use((ctx, next) => {
      ctx.state.client = clientOf(ctx.req);
      // The router ignores letter case, so the limits must too.
      ctx.state.underApi = /^\/(api|v1|osv\/v1)\//i.test(ctx.path);
      return next();
    })
    .use(observe(log, metrics))
    .use(envelope(services))
    .use(limits(limiter))
    .use(router(services, limiter, metrics))
    .use(unknownPath(services, limiter));
}
