import Koa from "koa";
import type { Logger } from "pino";
import { CveServices } from "../sources/cve-services.js";
import type { Follower } from "../warehouse/follower.js";
import { Allocations } from "./allocations.js";
import { clientAddresses } from "./client-address.js";
import type { DocumentThreads } from "./document-threads.js";
import { Limiter } from "./limits.js";
import { Metrics } from "./metrics.js";
import { envelope } from "./middleware/envelope.js";
import { limits } from "./middleware/limits.js";
import { observe } from "./middleware/observe.js";
import type { RequestState } from "./middleware/state.js";
import { router, unknownPath } from "./router.js";
import { ROUTES } from "./routes/index.js";
import type { ApiSettings } from "./services.js";

export function createApp(
  settings: ApiSettings,
  follower: Follower,
  documents: DocumentThreads,
  log: Logger,
): Koa<RequestState> {
  const allocations = new Allocations(new CveServices(settings.cveServicesUrl, settings.offline));
  const services = { settings, follower, documents, allocations, routes: ROUTES, log };
  const limiter = new Limiter(settings.limits);
  const metrics = new Metrics(services);
  const clientOf = clientAddresses(settings.trustedProxies);

  const app = new Koa<RequestState>();
  app.on("error", (error: unknown) => log.debug({ err: error }, "connection failed"));
  return app
    .use((ctx, next) => {
      ctx.state.client = clientOf(ctx.req);
      // The router ignores letter case, so the limits must too.
      ctx.state.underApi = /^\/(api|v1)\//i.test(ctx.path);
      return next();
    })
    .use(observe(log, metrics))
    .use(envelope(services))
    .use(limits(limiter))
    .use(router(services, limiter, metrics))
    .use(unknownPath(services, limiter));
}
