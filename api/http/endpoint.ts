// What happens between the router and a handler: cache, limit, validation and one snapshot for the whole request.
import type { RouterContext } from "@koa/router";
import { LRUCache } from "lru-cache";
import { MINUTE, SECOND } from "../../domain/common/time.js";
import type { Limiter } from "./limits.js";
import { enforce } from "./middleware/limits.js";
import type { RequestState } from "./middleware/state.js";
import { render, type Rendered, send } from "./rendering.js";
import { readBody, readJsonBody } from "./request-body.js";
import type { Route } from "./route.js";
import type { Services } from "./services.js";
import { queryParser } from "./validation.js";

export type ResponseCache = LRUCache<string, Rendered>;

const CACHE_BYTES = 64 << 20;
/** Answers state the age of their data, so they are not kept for long even within one generation. */
const LONGEST_KEPT = 5 * MINUTE;

export function responseCache(): ResponseCache {
  return new LRUCache({ maxSize: CACHE_BYTES, sizeCalculation: ({ bytes }, key) => bytes.length + key.length + 500 });
}

export type Endpoint = (ctx: RouterContext<RequestState>) => Promise<void>;

export function endpoint(route: Route, services: Services, limiter: Limiter, cache: ResponseCache | null): Endpoint {
  const parseQuery = queryParser(route);
  const { cacheSeconds, limit = "default" } = route;
  return async (ctx) => {
    const generation = services.watcher.acquire();
    const now = services.settings.now();
    try {
      ctx.res.setHeader("X-Vulnlake-Generation", generation.number);
      // With the generation in the key, a new one is visible at once.
      const key = cache && cacheSeconds !== undefined ? `${generation.number} ${ctx.url}` : null;
      const hit = key === null ? undefined : cache?.get(key);
      ctx.res.setHeader("X-Cache", hit ? "HIT" : "MISS");
      if (ctx.state.underApi || route.limit) enforce(ctx, limiter.spend(ctx.state.client, limit, hit ? 0 : 1));
      if (hit) {
        await send(ctx, 200, hit, now, true);
        return;
      }

      const query = parseQuery(() => ctx.query);
      const context = { generation, now };
      const read = (maxBytes: number, described: string): Promise<Buffer> => readBody(ctx.req, maxBytes, described);
      const reply = !route.handle
        ? await services.documents.answer(route, read, query, context, services.settings.limits)
        : await route.handle({
            params: ctx.params,
            query: { ...query },
            queryString: ctx.querystring,
            headers: ctx.req.headers,
            client: ctx.state.client,
            read,
            body: route.body ? await readJsonBody(ctx.req, route.maxBodyBytes) : undefined,
            context,
            services,
          });
      const seconds = reply.transient ? undefined : (reply.cacheSeconds ?? cacheSeconds);
      const rendered = render(reply, seconds === undefined ? "no-store" : `public, max-age=${seconds}`);
      if (key !== null && seconds !== undefined)
        cache?.set(key, rendered, { ttl: Math.min(seconds * SECOND, LONGEST_KEPT) });
      await send(ctx, reply.status ?? 200, rendered, now, key !== null);
    } finally {
      generation.release();
    }
  };
}
