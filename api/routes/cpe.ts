// Answers which CVEs affect one CPE.
import { Type } from "@sinclair/typebox";
import { badRequest } from "../../domain/common/errors.js";
import { object, texts } from "../../domain/common/json.js";
import { shorten } from "../../domain/common/text.js";
import { isStated, parseCpe, wholeVersion } from "../../domain/matching/cpe/cpe.js";
import type { Component as Entry } from "../../domain/sbom/component.js";
import { targetOf } from "../../domain/scan/targets.js";
import { CPE_SOURCES } from "../../features/scans/products/by-cpe.js";
import { scanTargets } from "../../features/scans/scan.js";
import { requireLoaded } from "../../features/status/coverage.js";
import { envelopeChunksOf } from "../http/rendering.js";
import { defineRoute, type DocumentHandler } from "../http/route.js";
import { envelope } from "../wire/common.js";
import { Component, stamp } from "../wire/packages.js";
import { NOT_LOADED } from "./cve-lookup.js";

function entryOf(written: string): Entry {
  const cpe = parseCpe(written);
  if (!cpe) throw badRequest(`"${shorten(written, 80)}" is not a CPE, such as cpe:2.3:a:openssl:openssl:3.0.1`);
  const version = isStated(cpe.version) ? wholeVersion(cpe) : null;
  return { purl: null, name: cpe.product, version, ref: null, cpes: [written] };
}

/** A product may have thousands of CVEs, so they are judged on a thread, as a scan's are. */
export const CPE_LOOKUP: DocumentHandler = {
  operationId: "checkCpe",
  onDocument({ body, context }) {
    requireLoaded(context, ...CPE_SOURCES);
    const [asked, ...platforms] = texts(object(body).cpes).map(entryOf);
    const targets = asked ? [targetOf(asked)] : [];
    const { components, generation, sample, coverage, doubts } = scanTargets(context, targets, {}, platforms);
    const members = { data: components[0], generation, sample, coverage, doubts };
    return { type: "application/json", chunks: envelopeChunksOf(members, context.now) };
  },
};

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
    const { params, query, services } = request;
    const cpes = [params.cpe, ...(query.platform?.split(/,(?=cpe:)/i) ?? [])];
    const read = () => Promise.resolve(Buffer.from(JSON.stringify({ cpes })));
    return services.documents.answer(CPE_LOOKUP, { ...request, read });
  },
});
