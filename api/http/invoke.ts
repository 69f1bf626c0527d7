// Runs a route for the API, the site and MCP alike. This is the only place that checks a route's role and rate limit,
// and validates its query.
import type { ParsedUrlQuery } from "node:querystring";
import type { Identity } from "../../domain/access/roles.js";
import { RateLimited } from "../../domain/common/errors.js";
import type { Allowance } from "../../features/access/rate-limiter.js";
import { refusalOf } from "./access.js";
import type { Limiter } from "./limits.js";
import type { Reply } from "./reply.js";
import type { Route, RouteRequest } from "./route.js";
import { queryParser } from "./validation.js";

/** Who is calling. */
export interface Principal {
  /** The address that limits count against. */
  client: string;
  identity: Identity | null;
  /** False for a call that counts against no limit, such as a load balancer's probe. */
  isLimited: boolean;
  /** Receives what is left of the route's limit. It is called before a call over the limit is refused. */
  onAllowance?(allowance: Allowance): void;
}

/** A call as it arrived, before anything is validated. */
export interface RouteInput extends Pick<RouteRequest, "params" | "queryString" | "headers" | "read" | "exchange"> {
  /** The path and query, for a call over HTTP. */
  url?: string;
  query(): ParsedUrlQuery;
  /** Reads and parses the body. It is called only for a route that declares one. */
  json(): Promise<unknown>;
}

const queryParsers = new WeakMap<Route, ReturnType<typeof queryParser>>();

function parseQuery(route: Route, input: RouteInput): object {
  const parse = queryParsers.get(route) ?? queryParser(route);
  queryParsers.set(route, parse);
  return parse(() => input.query());
}

/** Counts a call against its route's limit, and throws if it is over. A `cost` of 0 reports without counting. */
export function admit({ limit = "default" }: Route, principal: Principal, limiter: Limiter, cost: 0 | 1 = 1): void {
  if (!principal.isLimited) return;
  const allowance = limiter.spend(principal.client, limit, principal.identity ? 0 : cost);
  principal.onAllowance?.(allowance);
  if (!allowance.exceeded) return;
  const hint = `This server runs with --limits public, which allows ${allowance.limit} such requests a minute.`;
  throw new RateLimited(allowance.resetsAt - Date.now(), hint);
}

/** Admits a call, validates it, and runs the route's handler on one generation. */
export async function invoke(
  route: Route,
  principal: Principal,
  input: RouteInput,
  { context, services }: Pick<RouteRequest, "context" | "services">,
): Promise<Reply> {
  admit(route, principal, services.limiter);
  const { client, identity } = principal;
  const refusal = refusalOf(route, identity, services.settings);
  if (refusal && route.onRefusal) return route.onRefusal(refusal, input.url ?? "/", { context, services });
  if (refusal) throw refusal;
  const query = { ...parseQuery(route, input) };
  const { params, queryString, headers, read, exchange } = input;
  const request = {
    params,
    query,
    queryString,
    headers,
    client,
    identity,
    read,
    exchange,
    context,
    services,
    body: undefined,
  };
  if (!route.handle) return services.documents.answer(route, request);
  return route.handle(route.body ? { ...request, body: await input.json() } : request);
}
