import type { Route } from "../http/route.js";
import { ACCESS_ROUTES } from "./access.js";
import { ADVISORY_ROUTES } from "./advisories.js";
import { MANIFEST_ROUTES } from "./agent-manifest.js";
import { ANALYTICS_ROUTES } from "./analytics.js";
import { changeFeed } from "./changes.js";
import { CHANNEL_ROUTES } from "./channels.js";
import { byCpe } from "./cpe.js";
import { cveBatch, cveStatus } from "./cve-bulk.js";
import { cveAtDate, cveDiffRoute, cveHistoryRoute, cveProvenanceRoute } from "./cve-history.js";
import { cveLookup } from "./cve-lookup.js";
import { cveVerify } from "./cve-verify.js";
import { DASHBOARD_ROUTES } from "./dashboard.js";
import { DOSSIER_ROUTES } from "./dossier.js";
import { ESTIMATE_ROUTES } from "./estimates.js";
import { EXPLOITABILITY_ROUTES } from "./exploitability.js";
import { FEED_ROUTES } from "./feeds.js";
import { FETCHING_ROUTES } from "./fetching.js";
import { MAPPING_ROUTES } from "./mappings.js";
import { NIXPKGS_LIVE_ROUTES } from "./nixpkgs-live.js";
import { NOTIFY_ROUTES } from "./notify.js";
import { OSV_API_ROUTES } from "./osv-api.js";
import { PACKAGE_ROUTES } from "./packages.js";
import { ALL_PROJECT_ROUTES } from "./projects/index.js";
import { mitreRecent } from "./recent.js";
import { relations } from "./relations.js";
import { SBOM_ROUTES } from "./sbom.js";
import { scanFiles } from "./scan.js";
import { searchRoute } from "./search.js";
import { health, openApi, ready, sources, version } from "./service.js";
import { STATISTICS_ROUTES } from "./statistics.js";
import { TRACKER_ROUTES } from "./tracker.js";

export const ROUTES: readonly Route[] = [
  cveLookup,
  cveBatch,
  cveStatus,
  cveHistoryRoute,
  cveAtDate,
  cveDiffRoute,
  cveProvenanceRoute,
  cveVerify,
  mitreRecent,
  ...DOSSIER_ROUTES,
  searchRoute,
  relations,
  ...EXPLOITABILITY_ROUTES,
  ...FEED_ROUTES,
  ...STATISTICS_ROUTES,
  ...MANIFEST_ROUTES,
  ...CHANNEL_ROUTES,
  ...NIXPKGS_LIVE_ROUTES,
  ...MAPPING_ROUTES,
  ...TRACKER_ROUTES,
  ...ESTIMATE_ROUTES,
  ...ANALYTICS_ROUTES,
  changeFeed,
  ...NOTIFY_ROUTES,
  ...FETCHING_ROUTES,
  ...DASHBOARD_ROUTES,
  ...PACKAGE_ROUTES,
  ...ADVISORY_ROUTES,
  byCpe,
  ...SBOM_ROUTES,
  scanFiles,
  ...OSV_API_ROUTES,
  ...ALL_PROJECT_ROUTES,
  ...ACCESS_ROUTES,
  sources,
  health,
  ready,
  version,
  openApi,
];
