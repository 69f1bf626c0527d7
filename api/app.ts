import Koa from "koa";
import type { Logger } from "pino";
import type { Signer } from "../buckets/private/secret.js";
import { OpenIdProvider } from "../features/access/openid.js";
import { Sessions } from "../features/access/sessions.js";
import { Tokens } from "../features/access/tokens.js";
import { Allocations } from "../features/cves/allocations.js";
import { Refreshes } from "../features/cves/refreshes.js";
import { OnDemandUpstreams } from "../features/nixpkgs/upstreams.js";
import { Subscribers } from "../features/notifications/digest/subscribers.js";
import { Portfolio } from "../features/projects/portfolio.js";
import type { WorkflowClient } from "../features/workflow-client.js";
import { CveServices } from "../sources/clients/cve-services.js";
import { upstreamUrl } from "../sources/upstreams.js";
import type { DatasetStore } from "../warehouse/datasets/schema.js";
import type { GenerationWatcher } from "../warehouse/generations/watcher.js";
import { clientAddresses } from "./http/client-address.js";
import type { DocumentThreads } from "./http/documents/pool.js";
import { Limiter } from "./http/limits.js";
import { Metrics, type Scraper } from "./http/metrics.js";
import { authenticate } from "./http/middleware/authenticate.js";
import { envelope } from "./http/middleware/envelope.js";
import { limits } from "./http/middleware/limits.js";
import { observe } from "./http/middleware/observe.js";
import type { RequestState } from "./http/middleware/state.js";
import { router, unknownPath } from "./http/router.js";
import type { ApiSettings, Services } from "./http/services.js";
import { ROUTES } from "./routes/index.js";
import { MemoryBudget } from "./http/memory-budget.js";

/** What the process that runs the API provides to it. */
export interface ApiParts {
  watcher: GenerationWatcher;
  documents: DocumentThreads;
  preparer?: Services["preparer"];
  jobs: WorkflowClient;
  store: DatasetStore;
  secret: () => Promise<Signer>;
  log: Logger;
  isStopping: () => boolean;
}

export function createServices(settings: ApiSettings, parts: ApiParts): Services {
  const allocations = new Allocations(new CveServices(upstreamUrl(settings.urls, "cve-services"), settings.offline));
  const tokens = new Tokens(parts.store.bucket);
  return {
    ...parts,
    tokens,
    sessions: new Sessions(parts.secret, tokens),
    openId: settings.openId && new OpenIdProvider(settings.openId, `${settings.baseUrl}/sign-in/callback`),
    portfolio: new Portfolio(parts.store.bucket),
    settings,
    allocations,
    upstreams: new OnDemandUpstreams(settings),
    refreshes: new Refreshes(parts.jobs, parts.watcher),
    subscribers: new Subscribers(settings, parts),
    routes: ROUTES,
    memory: new MemoryBudget(),
    limiter: new Limiter(settings.limits),
  };
}

/** Builds the HTTP app. A request passes through the middleware in the order of the `use` calls. */
export function createApp(services: Services, scraper?: Scraper): Koa<RequestState> {
  const { settings, log, limiter } = services;
  const metrics = new Metrics(services, scraper);
  const identifyClient = clientAddresses(settings.trustedProxies);
  const app = new Koa<RequestState>();
  app.on("error", (error: unknown) => log.debug({ err: error }, "connection failed"));
  return app
    .use((ctx, next) => {
      ctx.state.client = identifyClient(ctx.req);
      ctx.state.identity = null;
      // The router ignores letter case, so the limits must too.
      ctx.state.underApi = /^\/(api|v1|osv\/v1)\//i.test(ctx.path);
      return next();
    })
    .use(observe(log, metrics))
    .use(envelope(services))
    .use(authenticate(services))
    .use(limits(limiter))
    .use(router(services, metrics))
    .use(unknownPath(services));
}
