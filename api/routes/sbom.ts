import { Type } from "@sinclair/typebox";
import { badRequest } from "../../domain/common/errors.js";
import { isObject, list, object, text, texts } from "../../domain/common/json.js";
import { instantOrEndOfDay } from "../../domain/common/time.js";
import { ECOSYSTEMS, feedOf } from "../../domain/matching/ecosystems/ecosystems.js";
import { queryOfName } from "../../domain/matching/ecosystems/query.js";
import { applyGate } from "../../domain/policy/gate.js";
import { checkCount, stated } from "../../domain/sbom/component.js";
import { MAX_NESTING } from "../../domain/sbom/document.js";
import { FORMATS } from "../../domain/sbom/read.js";
import { type ScanTarget, targetOf } from "../../domain/scan/targets.js";
import { loadedParts } from "../../features/packages/advisory-index.js";
import { LOCK_FORMATS } from "../../features/scans/inputs/formats.js";
import { parseSbomDocument } from "../../features/scans/inputs/sbom/document.js";
import { scanSbom, scanTargets, upgradePlanOf, withScoresOfTheDay } from "../../features/scans/scan.js";
import { profileOf } from "../http/access.js";
import { DOCUMENT_LIMITS } from "../http/limits.js";
import { defineRoute } from "../http/route.js";
import { Count, envelope, mapOf, MaybeText, Text, Texts } from "../wire/common.js";
import { Scan, stamp, Upgrades } from "../wire/packages.js";
import { POLICY_MEMBER, readPolicy, readScanRequest, SBOM_MEMBERS, withinLimits } from "../wire/scan-request.js";
import { NOT_LOADED } from "./cve-lookup.js";

const EXAMPLE = {
  bomFormat: "CycloneDX",
  specVersion: "1.6",
  components: [{ name: "lodash", purl: "pkg:npm/lodash@4.17.20" }],
};
const errors = { 422: "The document is not a supported SBOM or VEX", ...NOT_LOADED };
const plan = Type.Boolean({ default: false, description: "Adds an upgrade plan" });
const wrapper = { ...SBOM_MEMBERS, ...POLICY_MEMBER };

const parseBody = (bytes: Uint8Array, { maxBytes }: { maxBytes: number }) => parseSbomDocument(bytes, maxBytes);

function scanRoute(path: string, operationId: string, summary: string) {
  return defineRoute({
    method: "POST",
    path,
    operationId,
    summary,
    query: Type.Object({ plan }),
    body: Type.Object(wrapper, {
      description: "The SBOM itself, or {sbom, vex, subject, policy}",
      examples: [EXAMPLE],
    }),
    errors,
    response: envelope({ data: Scan }),
    parseBody,
    onDocument({ query, body, context, limits }) {
      const { sbom, vex } = readScanRequest(body, limits);
      const policy = readPolicy(body, context.now);
      return { data: applyGate(scanSbom(context, sbom, { vex, plan: query.plan || undefined }), policy, context.now) };
    },
  });
}

const timeTravel = defineRoute({
  method: "POST",
  path: "/sbom/time-travel",
  operationId: "scanSbomAtDate",
  summary: "An SBOM's findings as of a past date",
  query: Type.Object({ date: Type.Optional(Text), plan }),
  body: Type.Object(
    { ...wrapper, date: Type.Optional(Text) },
    { description: "{sbom, date}, or the SBOM itself with ?date=", examples: [{ sbom: EXAMPLE, date: "2024-08-01" }] },
  ),
  errors,
  response: envelope({ data: Scan }),
  parseBody,
  async onDocument({ query, body, context, limits }) {
    const at = instantOrEndOfDay(text(object(body).date) ?? query.date ?? "");
    if (at === null) throw badRequest('Give "date", in the body or the query, as an ISO 8601 date such as 2024-08-01');
    const { sbom, vex } = readScanRequest(body, limits);
    const policy = readPolicy(body, context.now);
    const options = await withScoresOfTheDay(context, { vex, at, plan: query.plan ? (true as const) : undefined });
    return { data: context.metered(() => applyGate(scanSbom(context, sbom, options), policy, context.now)) };
  },
});

/** Turns one entry of the `packages` of a request into something to scan. */
function packageTarget(entry: unknown, index: number): ScanTarget {
  const fields = object(entry);
  const purl = stated(fields.purl);
  const ecosystem = stated(fields.ecosystem);
  const name = stated(fields.name);
  const version = stated(fields.version);
  const component = { purl, name, version, ref: null };
  if (purl !== null) return targetOf(component);
  if (ecosystem === null || name === null)
    throw badRequest(`Package ${index + 1} needs an ecosystem, a name and a version, or a purl`);
  return { component, lookups: [{ purl, name, version, query: queryOfName(ecosystem, name, version) }] };
}

const NOTHING_TO_PLAN = 'The body needs "packages", a list of {ecosystem, name, version}, or "sbom"';

const remediation = defineRoute({
  method: "POST",
  path: "/remediation/plan",
  operationId: "planUpgrades",
  tool: { name: "plan_upgrades" },
  summary: "For each package, the lowest version that clears its findings and has no advisory of its own",
  body: Type.Object(
    {
      packages: Type.Optional(Type.Array(Type.Object({ ecosystem: Text, name: Text, version: Text }))),
      ...SBOM_MEMBERS,
      cves: Type.Optional(Texts),
    },
    { examples: [{ packages: [{ ecosystem: "npm", name: "lodash", version: "4.17.20" }] }] },
  ),
  errors,
  response: envelope({
    data: Type.Object({
      ...stamp,
      summary: Type.Object({ packages: Count, upgrades: Count, major: Count, unfixable: Count, notChecked: Count }),
      packages: Upgrades,
    }),
  }),
  parseBody,
  onDocument({ body, context, limits }) {
    const { packages, cves = [], spdxVersion } = object(body);
    if (!Array.isArray(cves) || texts(cves).length < cves.length) throw badRequest('"cves" must be a list of ids');
    const options = { plan: texts(cves) };
    // An SPDX document has `packages` too.
    if (packages !== undefined && spdxVersion === undefined) {
      const entries = list(packages);
      if (entries.length === 0) throw badRequest(NOTHING_TO_PLAN);
      withinLimits(limits, () => checkCount(entries.length, limits.components));
      return { data: upgradePlanOf(scanTargets(context, entries.map(packageTarget), options)) };
    }
    if (!isObject(body) || Object.keys(body).every((field) => field === "cves")) throw badRequest(NOTHING_TO_PLAN);
    const { sbom, vex } = readScanRequest(body, limits);
    const scan = scanSbom(context, sbom, { ...options, vex });
    return { data: upgradePlanOf(scan) };
  },
});

const SCANS = [
  {
    ...scanRoute("/sbom/scan", "scanSbom", "Every component of an SBOM with its findings, most urgent first"),
    tool: { name: "scan_sbom", required: ["sbom"] },
  },
  scanRoute("/sbom", "analyseSbom", "The same as /sbom/scan"),
  timeTravel,
  remediation,
];

const formats = defineRoute({
  method: "GET",
  path: "/sbom/formats",
  operationId: "listSbomFormats",
  summary: "The formats and purl types that can be scanned, and the limits",
  response: envelope({
    data: Type.Object({
      formats: Type.Array(Type.Object({ name: Text, versions: Texts, encoding: Text, otherEncodings: Texts })),
      lockFiles: Type.Array(Text, { description: "The formats that POST /scan takes beside SBOMs" }),
      vex: Texts,
      purlTypes: Texts,
      ecosystems: Type.Array(
        Type.Object({ name: Text, purlTypes: Texts, versionOrder: MaybeText, loaded: Type.Boolean() }),
      ),
      limits: Type.Object({
        profile: Text,
        perEndpoint: mapOf(Type.Object({ maxComponents: Count, maxBytes: Count, maxNesting: Count })),
      }),
    }),
  }),
  handle({ context, identity, services }) {
    const { profile, components, bytes } = DOCUMENT_LIMITS[profileOf(identity, services.settings)];
    const loaded = loadedParts(context.generation);
    const ecosystems = ECOSYSTEMS.flatMap(({ name, purls, scheme }) =>
      purls ? [{ name, purlTypes: purls, versionOrder: scheme?.name ?? null, loaded: loaded.has(feedOf(name)) }] : [],
    );
    const data = {
      formats: Object.entries(FORMATS).map(([name, versions]) => {
        return { name, versions, encoding: "JSON", otherEncodings: [name === "SPDX" ? "tag-value" : "XML", "gzip"] };
      }),
      lockFiles: LOCK_FORMATS.map(({ name }) => name),
      vex: ["OpenVEX", "CycloneDX", "CSAF"],
      purlTypes: [...new Set(ecosystems.flatMap(({ purlTypes }) => purlTypes.map((type) => type.replace(/\/.*/, ""))))],
      ecosystems,
      limits: {
        profile,
        perEndpoint: Object.fromEntries(
          SCANS.map(({ path }) => [path, { maxComponents: components, maxBytes: bytes, maxNesting: MAX_NESTING }]),
        ),
      },
    };
    return { members: { data } };
  },
});

export const SBOM_ROUTES = [...SCANS, formats];
