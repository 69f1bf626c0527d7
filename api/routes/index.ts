import type { Route } from "../route.js";
import { ADVISORY_ROUTES } from "./advisories.js";
import { cveBatch, cveStatus } from "./cve-bulk.js";
import { cveAtDate, cveHistoryRoute, cveProvenanceRoute } from "./cve-history.js";
import { cveLookup } from "./cve-lookup.js";
import { cveVerify } from "./cve-verify.js";
import { OSV_API_ROUTES } from "./osv-api.js";
import { PACKAGE_ROUTES } from "./packages.js";
import { mitreRecent } from "./recent.js";
import { SBOM_ROUTES } from "./sbom.js";
import { health, openApi, sources, version } from "./service.js";

export const ROUTES: readonly Route[] = [
  cveLookup,
  cveBatch,
  cveStatus,
  cveHistoryRoute,
  cveAtDate,
  cveProvenanceRoute,
  cveVerify,
  mitreRecent,
  ...PACKAGE_ROUTES,
  ...ADVISORY_ROUTES,
  ...SBOM_ROUTES,
  ...OSV_API_ROUTES,
  sources,
  health,
  version,
  openApi,
];
