import { type TProperties, Type } from "@sinclair/typebox";
import { readComputedAnswer } from "../../features/statistics/computed.js";
import type { ComputedName } from "../../features/statistics/recompute.js";
import { describeCoverage, requireLoaded } from "../../features/status/coverage.js";
import { defineRoute, type Route } from "../http/route.js";
import { Coverage, envelope, Time } from "../wire/common.js";
import { NOT_LOADED } from "./cve-lookup.js";

/** The fields that every precomputed answer has. */
export const computedMetadata = {
  computedAt: Time,
  lastUpdated: Time,
  generation: Type.Integer({ description: "The generation that it was computed from" }),
  coverage: Coverage,
};

interface ComputedRoute extends Pick<Route, "path" | "operationId" | "summary" | "limit" | "cacheSeconds"> {
  name: ComputedName;
  /** The route answers once any of these sources is loaded, or once all are if `needsAll` is set. */
  sources: string[];
  needsAll?: true;
  fields: TProperties;
}

/** Defines a route that serves one answer of the recompute workflow unchanged. */
export function computedRoute({ name, sources, needsAll, fields, ...route }: ComputedRoute): Route {
  return defineRoute({
    method: "GET",
    cacheSeconds: 1800,
    ...route,
    errors: NOT_LOADED,
    response: envelope({ data: Type.Object({ ...fields, ...computedMetadata }) }),
    handle({ context }) {
      requireLoaded(context, ...sources);
      const requiredSources = needsAll || sources.length === 1 ? sources : [];
      const answer = readComputedAnswer(context, name, requiredSources);
      return { members: { data: { ...answer, coverage: describeCoverage(context, sources) } } };
    },
  });
}
