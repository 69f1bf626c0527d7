import type { Middleware, ParameterizedContext } from "koa";
import type { Identity } from "../../../domain/access/roles.js";

export interface RequestState {
  /** The address that limits count against. */
  client: string;
  identity: Identity | null;
  /** True for a path of the API or of OSV's API, and false for a page or another path at the root. */
  underApi: boolean;
  /** The declared path that matched. Metrics use it, so that their labels stay few. */
  route?: string;
}

export type RequestContext = ParameterizedContext<RequestState>;
export type Layer = Middleware<RequestState>;
