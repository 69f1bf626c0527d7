import type { ServerResponse } from "node:http";
import { SECOND } from "../../../domain/common/time.js";
import type { Allowance } from "../../../features/access/rate-limiter.js";
import type { Limiter } from "../limits.js";
import type { Layer } from "./state.js";

function secondsLeft({ resetsAt }: Allowance): number {
  return Math.max(1, Math.ceil((resetsAt - Date.now()) / SECOND));
}

export function setRateLimitHeaders(res: ServerResponse, { limit, remaining, resetsAt }: Allowance): void {
  res.setHeader("X-RateLimit-Limit", limit);
  res.setHeader("X-RateLimit-Remaining", remaining);
  res.setHeader("X-RateLimit-Reset", Math.ceil(resetsAt / SECOND));
}

/**
 * Enforces the edge rule, which is the tight limit on expensive routes. Also adds the rate limit headers to any API
 * answer that no route has given them.
 */
export function limits(limiter: Limiter): Layer {
  return async (ctx, next) => {
    try {
      const edge =
        ctx.method === "OPTIONS" || ctx.state.identity ? null : limiter.edge(ctx.state.client, ctx.method, ctx.path);
      if (!edge?.exceeded) {
        await next();
        return;
      }
      ctx.set({ "Retry-After": String(secondsLeft(edge)), "Cache-Control": "no-store" });
      ctx.status = 429;
      ctx.body = `Too many requests. With --limits public, these routes allow ${edge.limit} requests in 10 seconds.\n`;
    } finally {
      if (ctx.state.underApi && !ctx.res.hasHeader("X-RateLimit-Limit"))
        setRateLimitHeaders(ctx.res, limiter.spend(ctx.state.client, "default", 0));
    }
  };
}
