import { Type } from "@sinclair/typebox";
import { badRequest } from "../../domain/common/errors.js";
import { isUnpublished } from "../../domain/cve/reconcile.js";
import { assessDossier } from "../../features/cves/dossier/assessment.js";
import { dossierCoverage } from "../../features/cves/dossier/coverage.js";
import { type Dossier, readDossier } from "../../features/cves/dossier/index.js";
import { archivedEvents, epssHistory, lifeEvents } from "../../features/cves/lifecycle.js";
import { contentOf, lookupMembers, type StoredCve } from "../../features/cves/lookup.js";
import { gatherEvidence } from "../../features/cves/stored/evidence.js";
import { NO_FACTS } from "../../features/cves/stored/facts.js";
import { readFacts } from "../../features/cves/stored/read.js";
import { perMinute, type ReadContext } from "../../features/status/coverage.js";
import type { Reply } from "../http/reply.js";
import { defineRoute } from "../http/route.js";
import { requireCveId } from "../http/validation.js";
import { Count, Coverage, envelope, Hash, nullable, oneOf, Text, Texts, Time } from "../wire/common.js";
import { Availability, Canonical, CveParams, Epss, EpssPoint, PastBasis, Kev } from "../wire/cve.js";
import { DossierBody, Maturity } from "../wire/dossier.js";
import { requireCve, CVE_ERRORS } from "./cve-lookup.js";

const INCLUDES = ["sources", "lookup", "all"];
const CACHE_SECONDS = 900;

/** Returns the reply's options for a CVE: its availability as a header, and no caching while it is unpublished. */
function availabilityOptions({ availability }: StoredCve) {
  return { headers: { "X-Dossier-Availability": availability }, transient: isUnpublished(availability) };
}

/** Splits the `include` parameter into its words, and refuses one that is unknown. */
function parseInclude(include = ""): string[] {
  const parts = include
    .toLowerCase()
    .split(",")
    .map((part) => part.trim())
    .filter(Boolean);
  if (parts.some((part) => !INCLUDES.includes(part)))
    throw badRequest(`The parameter "include" takes ${INCLUDES.join(", ")}`);
  return parts;
}

/** Returns the members that `include` adds to a dossier: the raw records, the answer of /cve/:id, or both. */
function includedMembers(context: ReadContext, cve: StoredCve, parts: string[]): object {
  if (parts.length === 0) return {};
  const members = lookupMembers(context, cve).map((piece) => contentOf(piece).toString());
  const lookup = JSON.parse(`{${members.join("")}}`) as { data: { sources: object } };
  const wants = (part: string): boolean => parts.includes(part) || parts.includes("all");
  return {
    sources: wants("sources") ? lookup.data.sources : undefined,
    lookup: wants("lookup") ? { success: true, ...lookup } : undefined,
  };
}

const coverageJson = perMinute((context) => Buffer.from(JSON.stringify(dossierCoverage(context))));

/**
 * Serialises a dossier. That is the largest part of its cost, so `pkgset`, which appears twice, is serialised once, and
 * `coverage`, which all dossiers share, is reused.
 */
function dossierMembers(context: ReadContext, data: Dossier): (string | Buffer)[] {
  const { canonical, pkgset, coverage: _, dossierVersion, assessmentId, ...rest } = data;
  const nixpkgs = Buffer.from(`,"pkgset":${JSON.stringify(pkgset)}`);
  return [
    `"data":{"dossierVersion":${dossierVersion},"assessmentId":"${assessmentId}","canonical":`,
    JSON.stringify(Object.assign(canonical, { pkgset: undefined })).slice(0, -1),
    nixpkgs,
    "}",
    nixpkgs,
    ",",
    JSON.stringify(rest).slice(1, -1),
    ',"coverage":',
    coverageJson(context),
    "}",
  ];
}

const byCve = { method: "GET", params: CveParams, errors: CVE_ERRORS, cacheSeconds: CACHE_SECONDS } as const;

const dossier = defineRoute({
  ...byCve,
  path: "/cve/:id/dossier",
  operationId: "getDossier",
  summary: "What a CVE is, how sure that is, who says so, and what to do next",
  tool: { name: "lookup_cve_dossier", renamed: { id: "cve_id" } },
  query: Type.Object({
    include: Type.Optional(Type.String({ description: "A comma list of sources, lookup and all" })),
    fresh: Type.Boolean({
      default: false,
      description: "Reads the record upstream first; once in five minutes for each CVE",
    }),
  }),
  errors: { ...CVE_ERRORS, 502: "With fresh=true, an upstream failed" },
  response: envelope({ data: DossierBody }),
  async handle({ params, query, context: requestContext, services }) {
    const parts = parseInclude(query.include);
    const answer = async (context: ReadContext, refresh?: string): Promise<Reply> => {
      const cve = await requireCve(context, services, requireCveId(params.id));
      const data = readDossier(context, cve, services.settings.baseUrl);
      if (refresh) Object.assign(data.ingest, { refresh });
      return {
        jsonPieces: dossierMembers(context, Object.assign(data, includedMembers(context, cve, parts))),
        ...availabilityOptions(cve),
      };
    };
    if (!query.fresh) return answer(requestContext);
    const refresh = await services.refreshes.request(requireCveId(params.id));
    // The refresh may have published a generation that is newer than the one this request started with.
    return services.watcher.acquire().use(async (generation) => {
      const reply = await answer({ generation, now: requestContext.now }, refresh);
      return {
        ...reply,
        transient: true,
        headers: { ...reply.headers, "X-Vulnlake-Generation": String(generation.number) },
      };
    });
  },
});

const queueIngest = defineRoute({
  method: "POST",
  path: "/cve/:id/ingest",
  operationId: "queueCveIngest",
  changesState: true,
  summary: "Reads a CVE from upstream again; once in five minutes for each CVE",
  tool: { name: "queue_cve_ingest", renamed: { id: "cve_id" }, writes: true },
  params: CveParams,
  errors: { 502: "An upstream failed", 503: "This server is offline, or has no Temporal server" },
  response: envelope({ data: Type.Object({ cveId: Text, status: oneOf(["done", "running"]) }) }),
  async handle({ params, services }) {
    const id = requireCveId(params.id);
    return { members: { data: { cveId: id, status: await services.refreshes.request(id) } } };
  },
});

const lifecycle = defineRoute({
  ...byCve,
  path: "/cve/:id/lifecycle",
  operationId: "getLifecycle",
  summary: "A CVE's dated events from reservation to fix, and its EPSS history",
  query: Type.Object({
    all: Type.Boolean({ default: false, description: "The newest 45 stored EPSS days, whatever their dates" }),
  }),
  response: envelope({
    data: Type.Object({
      cveId: Text,
      availability: Availability,
      events: Type.Array(
        Type.Object({ at: Time, type: Text, source: Text, detail: Text, url: Text, basis: Type.Optional(PastBasis) }),
      ),
      epssHistory: Type.Object({
        status: oneOf(["recorded", "not_observed", "unavailable"]),
        archivesRead: Count,
        points: Type.Array(EpssPoint),
        note: Text,
      }),
      coverage: Coverage,
    }),
  }),
  async handle({ params, query, context, services }) {
    const cve = await requireCve(context, services, requireCveId(params.id));
    const { id, availability } = cve;
    const { generation } = context;
    const data = {
      cveId: id,
      availability,
      events: lifeEvents(
        gatherEvidence(generation, id),
        readFacts(generation, id) ?? NO_FACTS,
        archivedEvents(generation, id),
      ),
      epssHistory: await epssHistory(context, id, query.all),
      coverage: dossierCoverage(context),
    };
    return { members: { data }, ...availabilityOptions(cve) };
  },
});

const exploitSignals = defineRoute({
  ...byCve,
  path: "/cve/:id/exploit-signals",
  operationId: "getExploitSignals",
  summary: "The signs that a CVE is weaponised",
  response: envelope({
    data: Type.Object({
      cveId: Text,
      exploitMaturity: Maturity,
      kev: nullable(Kev),
      epss: nullable(Epss),
      ssvc: Canonical.properties.ssvc,
      attribution: Type.Array(Type.Object({ source: Text })),
      coverage: Coverage,
    }),
  }),
  async handle({ params, context, services }) {
    const cve = await requireCve(context, services, requireCveId(params.id));
    const { canonical, provenance, coverage } = readDossier(context, cve, services.settings.baseUrl);
    const { exploitMaturity: maturity, kev, epss, ssvc } = canonical;
    const data = {
      cveId: cve.id,
      exploitMaturity: maturity,
      kev,
      epss,
      ssvc,
      attribution: provenance.filter(({ licence }) => licence),
      coverage,
    };
    return { members: { data }, ...availabilityOptions(cve) };
  },
});

const assessment = defineRoute({
  ...byCve,
  path: "/cve/:id/ai-assessment",
  operationId: "getAssessment",
  summary: "The dossier in plain sentences, written by rules, each citing its fields",
  response: envelope({
    data: Type.Object({
      cveId: Text,
      generator: Type.Literal("rules"),
      assessmentId: Hash,
      priority: Text,
      assessment: Text,
      sentences: Type.Array(Type.Object({ text: Text, fields: Texts })),
      coverage: Coverage,
    }),
  }),
  async handle({ params, context, services }) {
    const cve = await requireCve(context, services, requireCveId(params.id));
    return {
      members: { data: assessDossier(readDossier(context, cve, services.settings.baseUrl)) },
      ...availabilityOptions(cve),
    };
  },
});

export const DOSSIER_ROUTES = [dossier, queueIngest, lifecycle, exploitSignals, assessment];
