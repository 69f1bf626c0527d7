import { type TProperties, Type } from "@sinclair/typebox";
import { computedAnswer } from "../../features/statistics/computed.js";
import type { ComputedName } from "../../features/statistics/recompute.js";
import { describeCoverage, requireLoaded } from "../../features/status/coverage.js";
import { defineRoute, type Route } from "../http/route.js";
import { Coverage, envelope, Time } from "../wire/common.js";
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
    handle({ context }) {
      requireLoaded(context, ...sources);
      return {
        members: {
          data: {
            ...computedAnswer(context, name, needsAll || sources.length === 1 ? sources : []),
            coverage: describeCoverage(context, sources),
          },
        },
      };
    },
  });
}
