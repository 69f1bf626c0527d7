import type { TObject, TSchema } from "@sinclair/typebox";
import type { Role } from "../../domain/access/roles.js";
import type { LimitClass } from "./limits.js";

export const API_PREFIX = "/api/v1";

/**
 * Describes everything about a route except its handler. The router, validation, `openapi.json` and the contract tests
 * all read it.
 */
export interface RouteDeclaration<Params extends TObject = TObject, Query extends TObject = TObject> {
  method: "GET" | "POST" | "PUT" | "DELETE";
  /** The path below the API's prefix. `:name` is a parameter, and `*name` is one that may hold slashes. */
  path: string;
  operationId: string;
  summary: string;
  /** Serves the route at the root of the host, as well as under the prefix or instead of there. */
  atRoot?: "also" | "only";
  params?: Params;
  query?: Query;
  /** Refuses a query parameter that `query` does not declare. Other routes ignore such parameters. */
  strictQuery?: true;
  /** Offers the route to agents, over MCP and in the manifest, where parameters may have other names and defaults. */
  tool?: {
    name: string;
    renamed?: Record<string, string>;
    defaults?: Record<string, string>;
    required?: string[];
    writes?: true;
  };
  /** It changes state, here or at an upstream, so it refuses requests from the pages of other sites. */
  changesState?: true;
  /** The role that a caller needs in at least one project. Without it, the route is public. */
  role?: Role;
  /** Keeps a public route open under `--require-auth`. */
  alwaysOpen?: true;
  /** A public route that tells a signed-in caller more, so that their answer is never cached. */
  personal?: true;
  /** A media type that the route answers in, besides JSON or instead of it. */
  produces?: string;
  /** Leaves the route out of `openapi.json`. */
  unlisted?: true;
  /** The size limit for a JSON body, in place of the usual 64 KiB. */
  maxBodyBytes?: number;
  /** Documents the JSON body. The handler validates it, because the specification dictates the error messages. */
  body?: TSchema;
  response: TSchema;
  /** The schema of the route's errors, if they do not use the usual envelope. */
  errorBody?: TSchema;
  /** The error statuses that are specific to this route, with their meanings. */
  errors?: Record<number, string>;
  limit?: LimitClass;
  /** Sets `Cache-Control`. Without it, nothing caches the answer. */
  cacheSeconds?: number;
}
