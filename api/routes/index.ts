import type { Route } from "../route.js";
import { cveBatch, cveStatus } from "./cve-bulk.js";
import { cveAtDate, cveHistoryRoute, cveProvenanceRoute } from "./cve-history.js";
import { cveLookup } from "./cve-lookup.js";
import { cveVerify } from "./cve-verify.js";
import { mitreRecent } from "./recent.js";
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
  sources,
  health,
  version,
  openApi,
];
