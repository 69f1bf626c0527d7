import { Type, type TProperties } from "@sinclair/typebox";
import { computedAnswer } from "../../warehouse/answers/computed.js";
import { coverageOf, requireLoaded } from "../../warehouse/answers/coverage.js";
import type { ComputedName } from "../../warehouse/recompute/index.js";
import { defineRoute, type Route } from "../route.js";
import { Coverage, envelope, Time } from "../schemas/common.js";
import { NOT_LOADED } from "./cve-lookup.js";

export const computedStamp = {
  computedAt: Time,
  lastUpdated: Time,
  generation: Type.Integer({ description: "The generation that it was computed from" }),
  coverage: Coverage,
};

interface ComputedRoute extends Pick<Route, "path" | "operationId" | "summary" | "limit" | "cacheSeconds"> {
  name: ComputedName;
  /** It answers once any of these is loaded. */
  sources: string[];
  needsAll?: true;
  fields: TProperties;
}

/** A route that serves one answer of the recompute workflow as it is. */
export function computedRoute({ name, sources, needsAll, fields, ...route }: ComputedRoute): Route {
  return defineRoute({
    method: "GET",
    cacheSeconds: 1800,
    ...route,
    errors: NOT_LOADED,
    response: envelope({ data: Type.Object({ ...fields, ...computedStamp }) }),
    handle({ view }) {
      requireLoaded(view, ...sources);
      return {
        members: {
          data: {
            ...computedAnswer(view, name, needsAll || sources.length === 1 ? sources : []),
            coverage: coverageOf(view, sources),
          },
        },
      };
    },
  });
}
