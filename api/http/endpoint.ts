// Serves a route over HTTP: picks one generation for the whole request, and answers from the cache or by `invoke`.
import type { RouterContext } from "@koa/router";
import { LRUCache } from "lru-cache";
import { MINUTE, SECOND } from "../../domain/common/time.js";
import { admit, invoke, type Principal, type RouteInput } from "./invoke.js";
import { setRateLimitHeaders } from "./middleware/limits.js";
import type { RequestState } from "./middleware/state.js";
import { render, type Rendered, send } from "./rendering.js";
import { readBody, readJsonBody } from "./request-body.js";
import type { Route } from "./route.js";
import type { Services } from "./services.js";
import { type Exchange, HttpExchange } from "./exchange.js";
import { refuseForeignOrigin } from "./origin.js";
import { isForStreaming, stream } from "./streaming.js";

export type ResponseCache = LRUCache<string, Rendered>;

const CACHE_BYTES = 64 << 20;
/** Answers state the age of their data, so they must expire soon even while the generation stays the same. */
const MAX_CACHE_TTL = 5 * MINUTE;

export function responseCache(): ResponseCache {
  return new LRUCache({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ bytes, deflated }, key) => bytes.length + (deflated?.blocks.length ?? 0) + key.length + 500,
  });
}

type HttpContext = RouterContext<RequestState>;

export type Endpoint = (ctx: HttpContext) => Promise<void>;

function httpPrincipal(route: Route, { state, res }: HttpContext): Principal {
  return {
    client: state.client,
    identity: state.identity,
    isLimited: state.underApi || route.limit !== undefined,
    onAllowance: (allowance) => setRateLimitHeaders(res, allowance),
  };
}

function httpInput(route: Route, ctx: HttpContext, exchange: Exchange): RouteInput {
  return {
    url: ctx.url,
    params: ctx.params,
    query: () => ctx.query,
    queryString: ctx.querystring,
    headers: ctx.req.headers,
    exchange,
    read: (maxBytes, limit) => readBody(ctx.req, { maxBytes, limit, memory: exchange.memory }),
    json: () => readJsonBody(ctx.req, route.maxBodyBytes),
  };
}

export function endpoint(route: Route, services: Services, cache: ResponseCache | null): Endpoint {
  const { cacheSeconds } = route;
  return async (ctx) => {
    if (route.changesState) refuseForeignOrigin(ctx.req, services.settings.baseUrl);
    const exchange = new HttpExchange(ctx.res, services.memory);
    const generation = services.watcher.acquire();
    const now = services.settings.now();
    try {
      ctx.res.setHeader("X-Vulnlake-Generation", generation.number);
      const { identity } = ctx.state;
      const isOwnAnswer = route.role !== undefined || (route.personal === true && identity !== null);
      // An answer to somebody with a credential must not reach others through a proxy's cache.
      const audience = identity ? "private" : "public";
      // The key includes the generation, so that a new generation is served at once.
      const key =
        cache && cacheSeconds !== undefined && !isOwnAnswer ? `${generation.number} ${audience} ${ctx.url}` : null;
      if (route.personal) ctx.res.setHeader("Vary", "Accept-Encoding, Origin, Cookie");
      const cached = key === null ? undefined : cache?.get(key);
      ctx.res.setHeader("X-Cache", cached ? "HIT" : "MISS");
      if (cached) {
        admit(route, httpPrincipal(route, ctx), services.limiter, 0);
        await send(ctx, 200, cached, now, true);
        return;
      }
      const context = { generation, now };
      const reply = await invoke(route, httpPrincipal(route, ctx), httpInput(route, ctx, exchange), {
        context,
        services,
      });
      if (isForStreaming(reply)) {
        stream(ctx, reply);
        return;
      }
      const seconds = reply.transient || isOwnAnswer ? undefined : (reply.cacheSeconds ?? cacheSeconds);
      const rendered = render(reply, seconds === undefined ? "no-store" : `${audience}, max-age=${seconds}`);
      if (key !== null && seconds !== undefined)
        cache?.set(key, rendered, { ttl: Math.min(seconds * SECOND, MAX_CACHE_TTL) });
      await send(ctx, reply.status ?? 200, rendered, now, key !== null);
    } finally {
      generation.release();
      exchange.end();
    }
  };
}
