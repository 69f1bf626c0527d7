import type { Logger } from "pino";
import type { Metrics } from "../metrics.js";
import type { Layer } from "./state.js";

/** Logs and measures each request. Query strings are left out of both. */
export function observe(log: Logger, metrics: Metrics): Layer {
  return async (ctx, next) => {
    const started = performance.now();
    await next();
    const ms = performance.now() - started;
    const { method, status } = ctx;
    // The token in an emailed link is a credential, so any path segment that is long enough to be one is masked.
    const path = /notify|digest/i.test(ctx.path) ? ctx.path.replace(/[^/]{32,}/g, ":token") : ctx.path;
    const route = ctx.state.route ?? "unmatched";
    const cache = ctx.res.getHeader("X-Cache") as string | undefined;
    metrics.observe({ method, route, status }, ms, cache === "HIT");
    log.info({ method, path, status, ms: Math.round(ms * 10) / 10, cache, client: ctx.state.client }, "request");
  };
}
