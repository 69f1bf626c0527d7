import { SECOND } from "../../../domain/common/time.js";
import { ApiError } from "../errors.js";
import type { Allowance, Limiter } from "../limits.js";
import type { Layer, RequestContext } from "./state.js";

function secondsLeft({ resetsAt }: Allowance): number {
  return Math.max(1, Math.ceil((resetsAt - Date.now()) / SECOND));
}

/** Sets the rate-limit headers, and refuses a request that is over the limit. */
export function enforce({ res }: Pick<RequestContext, "res">, allowance: Allowance): void {
  res.setHeader("X-RateLimit-Limit", allowance.limit);
  res.setHeader("X-RateLimit-Remaining", allowance.remaining);
  res.setHeader("X-RateLimit-Reset", Math.ceil(allowance.resetsAt / SECOND));
  if (!allowance.exceeded) return;
  const retryAfter = secondsLeft(allowance);
  const hint = `This server runs with --limits public, which allows ${allowance.limit} such requests a minute.`;
  throw new ApiError(
    429,
    "Too many requests",
    { code: "RATE_LIMITED", retryAfter, hint },
    { "Retry-After": String(retryAfter) },
  );
}

/** The edge rule, and the headers for those answers under `/api/` that no route gives. */
export function limits(limiter: Limiter): Layer {
  return async (ctx, next) => {
    try {
      const edge = ctx.method === "OPTIONS" ? null : limiter.edge(ctx.state.client, ctx.path);
      if (!edge?.exceeded) {
        await next();
        return;
      }
      ctx.set({ "Retry-After": String(secondsLeft(edge)), "Cache-Control": "no-store" });
      ctx.status = 429;
      ctx.body = `Too many requests. With --limits public, these routes allow ${edge.limit} requests in 10 seconds.\n`;
    } finally {
      if (ctx.state.underApi && !ctx.res.hasHeader("X-RateLimit-Limit"))
        enforce(ctx, limiter.spend(ctx.state.client, "default", 0));
    }
  };
}
