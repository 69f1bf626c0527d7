import type { Static, TObject } from "@sinclair/typebox";
import type { IncomingHttpHeaders } from "node:http";
import type { Identity } from "../../domain/access/roles.js";
import type { JsonObject } from "../../domain/common/json.js";
import type { ProjectContext } from "../../features/projects/judge.js";
import type { ReadContext } from "../../features/status/coverage.js";
import type { RouteDeclaration } from "./declaration.js";
import type { ApiError } from "./errors.js";
import type { DocumentLimits } from "./limits.js";
import type { ChunkedReply, Reply } from "./reply.js";
import type { Services } from "./services.js";
import type { Exchange } from "./exchange.js";

/** A route's declaration together with its handler. */
export interface Route<Params extends TObject = TObject, Query extends TObject = TObject> extends RouteDeclaration<
  Params,
  Query
> {
  /** Answers a request. A route has either this or `onDocument`. */
  handle?(request: RouteRequest<Params, Query>): Reply | Promise<Reply>;
  /**
   * Answers a request whose body or work may be large. It runs on a worker thread, so that other requests are not held
   * up. The request's limits on work apply until it first waits, and after that only within `context.metered`.
   */
  onDocument?(request: DocumentRequest<Params, Query>): DocumentAnswer | Promise<DocumentAnswer>;
  /** Answers a caller who may not use the route, in place of the usual error. `url` is what they asked for. */
  onRefusal?(refusal: ApiError, url: string, request: Pick<RouteRequest, "context" | "services">): Reply;
  /** Parses the body for `onDocument`, where that need not be JSON. `maxBytes` limits what it may unpack to. */
  parseBody?(bytes: Uint8Array, about: { contentType: string; query: JsonObject; maxBytes: number }): unknown;
}

/** The envelope's `data`, a whole JSON body as text or as a value, or any other body. */
export type DocumentAnswer =
  { data: object } | { json: string | object; headers?: Record<string, string> } | ChunkedReply;

/** What a thread needs to answer a document. */
export type DocumentHandler = Pick<Route, "operationId" | "atRoot" | "role" | "onDocument" | "parseBody">;

export interface RouteRequest<Params extends TObject = TObject, Query extends TObject = TObject> {
  params: Static<Params>;
  query: Static<Query>;
  /** The query as it was sent. */
  queryString: string;
  headers: IncomingHttpHeaders;
  /** The address that limits count against. */
  client: string;
  identity: Identity | null;
  /** Reads the raw body, for a route that declares none. `limit` words `maxBytes` for the error message. */
  read: (maxBytes: number, limit: string) => Promise<Buffer>;
  exchange: Exchange;
  body: unknown;
  context: ReadContext;
  services: Services;
}

export interface DocumentRequest<Params extends TObject = TObject, Query extends TObject = TObject> extends Pick<
  RouteRequest<Params, Query>,
  "params" | "query" | "body" | "identity"
> {
  context: ProjectContext;
  limits: DocumentLimits;
  /** The version of Vulnlake. */
  version: string;
}

export function defineRoute<Params extends TObject, Query extends TObject>(route: Route<Params, Query>): Route {
  return route;
}
