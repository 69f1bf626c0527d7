import { Router } from "@koa/router";
import { groupBy } from "../../domain/common/lists.js";
import { ROUTES } from "../routes/index.js";
import { PAGES } from "../site/index.js";
import { errorPage, pageReply } from "../site/page.js";
import { warehouseDownload } from "../site/warehouse-download.js";
import { API_PREFIX } from "./declaration.js";
import { endpoint, type Endpoint, responseCache } from "./endpoint.js";
import { ApiError } from "./errors.js";
import type { Metrics } from "./metrics.js";
import type { Layer, RequestState } from "./middleware/state.js";
import { render, send } from "./rendering.js";
import type { Services } from "./services.js";

interface Mount {
  path: string;
  method: string;
  answer: Endpoint;
}

export function router(services: Services, metrics: Metrics): Layer {
  const cache = services.settings.responseCache ? responseCache() : null;
  const mounts = [...ROUTES, ...PAGES].flatMap((route): Mount[] => {
    const answer = endpoint(route, services, cache);
    return [...(route.atRoot === "only" ? [] : [API_PREFIX + route.path]), ...(route.atRoot ? [route.path] : [])].map(
      (path) => ({
        path,
        method: route.method,
        answer,
      }),
    );
  });
  const scrape: Endpoint = async (ctx) => {
    ctx.set({ "Content-Type": metrics.registry.contentType, "Cache-Control": "no-store" });
    ctx.body = await metrics.scrape();
  };
  mounts.push({ path: "/metrics", method: "GET", answer: scrape });
  mounts.push({ path: "/warehouse.duckdb", method: "GET", answer: warehouseDownload(services) });
  // The SDK is slow to load.
  mounts.push({
    path: "/mcp",
    method: "POST",
    answer: async (ctx) => (await import("../mcp/http.js")).answerMcp(ctx, services),
  });

  // Fixed paths go first, so that GET /cve/batch is a wrong method and not a malformed id.
  const fixedFirst = mounts.sort((a, b) => Number(/[:*]/.test(a.path)) - Number(/[:*]/.test(b.path)));
  // A router tries every one of its patterns on each request, so each first word has its own.
  const routers = new Map<string, Layer>();
  for (const [word, some] of groupBy(fixedFirst, ({ path }) => firstWord(path))) {
    const routes = new Router<RequestState>();
    for (const [path, methods] of groupBy(some, (mount) => mount.path)) routes.all(path, byMethod(path, methods));
    routers.set(word, routes.routes() as Layer);
  }
  return (ctx, next) => (routers.get(firstWord(ctx.path))?.(ctx, next) ?? next()) as Promise<void>;
}

const firstWord = (path: string): string => /^(?:\/api\/v1)?\/([\w-]*)/.exec(path.toLowerCase())?.[1] ?? "";

function byMethod(path: string, mounts: Mount[]): Endpoint {
  const allow = [...mounts.flatMap(({ method }) => (method === "GET" ? ["GET", "HEAD"] : [method])), "OPTIONS"].join(
    ", ",
  );
  return async (ctx) => {
    ctx.state.route = path;
    const asked = ctx.method === "HEAD" ? "GET" : ctx.method;
    const mount = mounts.find(({ method }) => method === asked);
    if (mount) return mount.answer(ctx);
    if (asked !== "OPTIONS") {
      throw new ApiError(
        405,
        `${ctx.method} is not allowed here; use ${allow}`,
        { code: "METHOD_NOT_ALLOWED" },
        { Allow: allow },
      );
    }
    ctx.set({
      Allow: allow,
      "Access-Control-Allow-Methods": allow,
      "Access-Control-Allow-Headers": ctx.get("Access-Control-Request-Headers") || "Content-Type",
      "Access-Control-Max-Age": "86400",
    });
    ctx.status = 204;
  };
}

export function unknownPath({ settings, watcher, limiter }: Services): Layer {
  return async (ctx) => {
    if (!limiter.isProbing(ctx.state.client)) {
      if (!ctx.state.underApi && ctx.get("accept").includes("text/html")) {
        const page = errorPage(new ApiError(404, "There is no page at this address."));
        return watcher
          .acquire()
          .use((generation) =>
            send(ctx, 404, render(pageReply(page, { generation, now: settings.now() }), "no-store"), 0),
          );
      }
      const spec = `${settings.baseUrl}${API_PREFIX}/openapi.json`;
      throw new ApiError(404, "Not found", { code: "NOT_FOUND", hint: `The routes are listed in ${spec}`, spec });
    }
    ctx.set("Cache-Control", "no-store");
    ctx.status = 403;
    ctx.body = "";
  };
}
