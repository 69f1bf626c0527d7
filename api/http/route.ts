import type { Static, TObject } from "@sinclair/typebox";
import type { IncomingHttpHeaders } from "node:http";
import type { ReadContext } from "../../features/status/coverage.js";
import type { RouteDeclaration } from "./declaration.js";
import type { DocumentLimits } from "./limits.js";
import type { Reply } from "./reply.js";
import type { Services } from "./services.js";

/** A route is declared once, with its handler. */
export interface Route<Params extends TObject = TObject, Query extends TObject = TObject> extends RouteDeclaration<
  Params,
  Query
> {
  /** A route has this, or `onDocument`. */
  handle?(request: RouteRequest<Params, Query>): Reply | Promise<Reply>;
  /** For a body that may be large. It runs on a thread, so that other requests go on, and gives `data` or a whole body. */
  onDocument?(request: DocumentRequest<Query>): { data: object } | { json: string; headers?: Record<string, string> };
}

export interface RouteRequest<Params extends TObject = TObject, Query extends TObject = TObject> {
  params: Static<Params>;
  query: Static<Query>;
  /** The query as it was sent. */
  queryString: string;
  headers: IncomingHttpHeaders;
  /** The address that limits count against. */
  client: string;
  /** The raw body, for a route that declares none. `limit` describes `maxBytes` for the refusal. */
  read: (maxBytes: number, limit: string) => Promise<Buffer>;
  body: unknown;
  context: ReadContext;
  services: Services;
}

export interface DocumentRequest<Query extends TObject = TObject> extends Pick<
  RouteRequest<TObject, Query>,
  "query" | "body" | "context"
> {
  limits: DocumentLimits;
}

export function defineRoute<Params extends TObject, Query extends TObject>(route: Route<Params, Query>): Route {
  return route;
}
