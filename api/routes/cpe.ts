// Answers which CVEs affect one CPE.
import { Type } from "@sinclair/typebox";
import { object, texts } from "../../domain/common/json.js";
import { componentOfCpe, targetOf } from "../../domain/scan/targets.js";
import { CPE_SOURCES } from "../../features/scans/products/by-cpe.js";
import { scanTargets } from "../../features/scans/scan.js";
import { requireLoaded } from "../../features/status/coverage.js";
import type { DocumentCall } from "../http/documents/pool.js";
import { envelopeChunksOf } from "../http/rendering.js";
import { defineRoute, type DocumentHandler, type RouteRequest } from "../http/route.js";
import { envelope } from "../wire/common.js";
import { Component, stamp } from "../wire/packages.js";
import { NOT_LOADED } from "./cve-lookup.js";

/** A product may have thousands of CVEs, so they are judged on a thread, as a scan's are. */
export const CPE_LOOKUP: DocumentHandler = {
  operationId: "checkCpe",
  onDocument({ body, context }) {
    requireLoaded(context, ...CPE_SOURCES);
    const [asked, ...platforms] = texts(object(body).cpes).map(componentOfCpe);
    const targets = asked ? [targetOf(asked)] : [];
    const { components, generation, sample, coverage, doubts } = scanTargets(context, targets, {}, platforms);
    const members = { data: components[0], generation, sample, coverage, doubts };
    return { type: "application/json", chunks: envelopeChunksOf(members, context.now) };
  },
};

/** Judges the first CPE. The others say what it runs on. */
export function lookUpCpes(request: DocumentCall & Pick<RouteRequest, "services">, cpes: string[]) {
  const read = () => Promise.resolve(Buffer.from(JSON.stringify({ cpes })));
  return request.services.documents.answer(CPE_LOOKUP, { ...request, read });
}

export const byCpe = defineRoute({
  method: "GET",
  path: "/cpe/*cpe",
  operationId: CPE_LOOKUP.operationId,
  tool: { name: "check_cpe" },
  summary: "The findings of one CPE, from the CVE List and NVD",
  params: Type.Object({ cpe: Type.String({ examples: ["cpe:2.3:a:apache:log4j:2.14.1"] }) }),
  query: Type.Object({
    platform: Type.Optional(Type.String({ description: "The CPEs of what it runs on, with commas between them" })),
  }),
  errors: NOT_LOADED,
  cacheSeconds: 900,
  response: envelope({ data: Component, ...stamp }),
  handle(request) {
    const { params, query } = request;
    return lookUpCpes(request, [params.cpe, ...(query.platform?.split(/,(?=cpe:)/i) ?? [])]);
  },
});
