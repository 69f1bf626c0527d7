import { Type } from "@sinclair/typebox";
import { MATURITY_LEVELS } from "../../domain/claims/exploits.js";
import { SEVERITIES } from "../../domain/claims/severity.js";
import { AVAILABILITIES } from "../../domain/cve/reconcile.js";
import { EVIDENCE_GRADES } from "../../features/cves/dossier/grades.js";
import { NEXT_ACTIONS, TASK_STATUSES } from "../../features/cves/dossier/hints.js";
import { DOSSIER_VERSION } from "../../features/cves/dossier/index.js";
import { API_PREFIX } from "../http/declaration.js";
import { defineRoute } from "../http/route.js";
import type { Services } from "../http/services.js";
import { inputSchemaOf, toolRoutes } from "../mcp/tools.js";
import { mapOf, Text, Texts } from "../wire/common.js";
import { openApiPath } from "../wire/openapi.js";

function agentManifest({ routes, settings: { baseUrl, version } }: Services): object {
  return {
    name: "vulnlake",
    version,
    dossierVersion: DOSSIER_VERSION,
    baseUrl: baseUrl + API_PREFIX,
    openapi: `${baseUrl}${API_PREFIX}/openapi.json`,
    mcp: { transport: "streamable-http", url: `${baseUrl}/mcp`, stdio: "vulnlake mcp" },
    operations: toolRoutes(routes).map((route) => ({
      name: route.tool.name,
      operationId: route.operationId,
      method: route.method,
      path: openApiPath(route),
      description: route.summary,
      readOnly: !route.tool.writes,
      requiresConfirmation: route.tool.writes === true,
      role: route.role,
      inputSchema: inputSchemaOf(route),
    })),
    fieldTiers: {
      facts: [
        "description",
        "severity",
        "cvssScore",
        "scores",
        "affectedPackages",
        "aliases",
        "cwes",
        "capecs",
        "ssvc",
        "epss",
        "kev",
        "rejection",
        "tags",
      ]
        .map((field) => `canonical.${field}`)
        .concat("provenance", "pkgset.trackerIssues"),
      inferences: ["canonical.exploitMaturity", "canonical.evidenceStatus", "pkgset.candidates", "quality"],
      recommendations: ["agentHints"],
    },
    vocabularies: {
      availability: AVAILABILITIES,
      severity: SEVERITIES,
      exploitMaturity: MATURITY_LEVELS,
      evidenceStatus: EVIDENCE_GRADES,
      taskStatus: TASK_STATUSES,
      nextAction: NEXT_ACTIONS,
    },
  };
}

export const MANIFEST_ROUTES = Object.entries({
  getAgentManifest: "/agent-manifest",
  getWellKnownAgentManifest: "/.well-known/svc-agent.json",
}).map(([operationId, path]) =>
  defineRoute({
    method: "GET",
    path,
    atRoot: "also",
    operationId,
    summary: "The operations for agents, with the dossier's field tiers and vocabularies",
    cacheSeconds: 3600,
    response: Type.Object({
      name: Text,
      operations: Type.Array(
        Type.Object({
          name: Text,
          method: Text,
          path: Text,
          readOnly: Type.Boolean(),
          requiresConfirmation: Type.Boolean(),
        }),
      ),
      fieldTiers: Type.Object({ facts: Texts, inferences: Texts, recommendations: Texts }),
      vocabularies: mapOf(Texts),
    }),
    handle: ({ services }) => ({ document: agentManifest(services) }),
  }),
);
