import type { Middleware, ParameterizedContext } from "koa";

export interface RequestState {
  /** The address that limits count against. */
  client: string;
  underApi: boolean;
  /** The declared path that matched. Metrics use it, so that their labels stay few. */
  route?: string;
}

export type RequestContext = ParameterizedContext<RequestState>;
export type Layer = Middleware<RequestState>;
