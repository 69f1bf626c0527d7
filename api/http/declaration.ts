import type { TObject, TSchema } from "@sinclair/typebox";
import type { LimitClass } from "./limits.js";

export const API_PREFIX = "/api/v1";

/** Everything about a route but its handler. The router, validation, `openapi.json` and the contract tests all read this. */
export interface RouteDeclaration<Params extends TObject = TObject, Query extends TObject = TObject> {
  method: "GET" | "POST";
  /** Below the API's prefix, with `:name` parameters, and `*name` for those that may hold slashes. */
  path: string;
  operationId: string;
  summary: string;
  /** Whether it answers at the host root, without the prefix. */
  atRoot?: "also" | "only";
  params?: Params;
  query?: Query;
  /** A parameter that `query` lacks is refused. Elsewhere it is ignored. */
  strictQuery?: true;
  /** Offers it to agents, over MCP and in the manifest. `renamed` gives a parameter another name there. */
  tool?: { name: string; renamed?: Record<string, string>; required?: string[]; writes?: true };
  /** A media type that it answers in, besides JSON or in its place. */
  produces?: string;
  /** Left out of `openapi.json`. */
  unlisted?: true;
  /** For a JSON body, in place of the usual 64 KiB. */
  maxBodyBytes?: number;
  /** Documents the JSON body. The handler checks it, since the contract fixes those errors' wording. */
  body?: TSchema;
  response: TSchema;
  /** Its errors' body, where that is not the envelope. */
  errorBody?: TSchema;
  /** The error statuses that are its own, with their meaning. */
  errors?: Record<number, string>;
  limit?: LimitClass;
  /** Sets `Cache-Control`. Without it, nothing caches the answer. */
  cacheSeconds?: number;
}
