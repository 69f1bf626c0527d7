import { Router } from "@koa/router";
import { groupBy } from "../../domain/common/lists.js";
import { ROUTES } from "../routes/index.js";
import { PAGES } from "../site/index.js";
import { errorPage, pageReply } from "../site/page.js";
import { warehouseDownload } from "../site/warehouse-download.js";
import { refusalOf } from "./access.js";
import { API_PREFIX } from "./declaration.js";
import { endpoint, type Endpoint, responseCache } from "./endpoint.js";
import { ApiError } from "./errors.js";
import type { Metrics } from "./metrics.js";
import type { Layer, RequestState } from "./middleware/state.js";
import { render, send } from "./rendering.js";
import type { Route } from "./route.js";
import type { Services } from "./services.js";

interface Mount {
  path: string;
  method: string;
  answer: Endpoint;
  /** Keeps the pages of other sites from reading its answers. */
  isPrivate?: boolean;
}

/** Returns an endpoint that `--require-auth` closes, as it does a public route. */
function asPublic(answer: Endpoint, { settings }: Services): Endpoint {
  return (ctx) => {
    const refusal = refusalOf({}, ctx.state.identity, settings);
    return refusal ? Promise.reject(refusal) : answer(ctx);
  };
}

/** Returns the paths at which a route is served: under the API's prefix, at the root, or both. */
function servedPaths({ path, atRoot }: Route): string[] {
  if (atRoot === "only") return [path];
  return atRoot === "also" ? [API_PREFIX + path, path] : [API_PREFIX + path];
}

/** Lists everything that the server answers: the routes, the pages, and three endpoints that are neither. */
function listMounts(services: Services, metrics: Metrics): Mount[] {
  const cache = services.settings.responseCache ? responseCache() : null;
  const declared = [...ROUTES, ...PAGES].flatMap((route) => {
    const answer = endpoint(route, services, cache);
    return servedPaths(route).map((path) => ({
      path,
      method: route.method,
      answer,
      isPrivate: route.role !== undefined,
    }));
  });
  const scrape: Endpoint = async (ctx) => {
    ctx.set({ "Content-Type": metrics.registry.contentType, "Cache-Control": "no-store" });
    ctx.body = await metrics.scrape();
  };
  const mcp: Endpoint = async (ctx) => {
    // The MCP SDK is slow to load, so it is imported on first use.
    const { answerMcp } = await import("../mcp/http.js");
    return answerMcp(ctx, services);
  };
  return [
    ...declared,
    { path: "/metrics", method: "GET", answer: asPublic(scrape, services) },
    { path: "/warehouse.duckdb", method: "GET", answer: asPublic(warehouseDownload(services), services) },
    { path: "/mcp", method: "POST", answer: asPublic(mcp, services) },
  ];
}

const hasParameters = ({ path }: Mount): boolean => /[:*]/.test(path);

/** Returns the middleware that hands each request to the endpoint for its path and method. */
export function router(services: Services, metrics: Metrics): Layer {
  // Fixed paths go first, so that GET /cve/batch is a wrong method and not a malformed id.
  const mounts = listMounts(services, metrics).sort((a, b) => Number(hasParameters(a)) - Number(hasParameters(b)));
  // A Koa router tries all of its patterns on every request, so each first path segment gets a small router of its own.
  const routers = new Map<string, Layer>();
  for (const [segment, group] of groupBy(mounts, ({ path }) => firstSegment(path))) {
    const routes = new Router<RequestState>();
    for (const [path, methods] of groupBy(group, (mount) => mount.path)) routes.all(path, byMethod(path, methods));
    routers.set(segment, routes.routes() as Layer);
  }
  return (ctx, next) => (routers.get(firstSegment(ctx.path))?.(ctx, next) ?? next()) as Promise<void>;
}

const firstSegment = (path: string): string => /^(?:\/api\/v1)?\/([\w-]*)/.exec(path.toLowerCase())?.[1] ?? "";

/** Picks one of a path's endpoints by the request's method. Answers OPTIONS itself, and other methods with a 405. */
function byMethod(path: string, mounts: Mount[]): Endpoint {
  const methods = mounts.flatMap(({ method }) => (method === "GET" ? ["GET", "HEAD"] : [method]));
  const allow = [...methods, "OPTIONS"].join(", ");
  const isPrivate = mounts.some((mount) => mount.isPrivate);
  return async (ctx) => {
    ctx.state.route = path;
    if (isPrivate) ctx.res.removeHeader("Access-Control-Allow-Origin");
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

/**
 * Answers a request that no route matched with a 404: a page for a browser, and JSON otherwise. A client that has asked
 * for too many unknown paths gets an empty 403.
 */
export function unknownPath({ settings, watcher, limiter }: Services): Layer {
  return async (ctx) => {
    if (!ctx.state.identity && limiter.isProbing(ctx.state.client)) {
      ctx.set("Cache-Control", "no-store");
      ctx.status = 403;
      ctx.body = "";
      return;
    }
    if (!ctx.state.underApi && ctx.get("accept").includes("text/html")) {
      const page = errorPage(new ApiError(404, "There is no page at this address."));
      return watcher.acquire().use((generation) => {
        const reply = pageReply(page, { generation, now: settings.now() });
        return send(ctx, 404, render(reply, "no-store"), 0);
      });
    }
    const spec = `${settings.baseUrl}${API_PREFIX}/openapi.json`;
    throw new ApiError(404, "Not found", { code: "NOT_FOUND", hint: `The routes are listed in ${spec}`, spec });
  };
}
