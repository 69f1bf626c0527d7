// The registry of datasets and SQL views. A derived dataset also needs a line in `builders.ts`, or a follower.
import { openBucket, type StoreSettings } from "../buckets/store.js";
import { LINKS } from "../warehouse/datasets/links.js";
import { DatasetStore, Schema } from "../warehouse/datasets/schema.js";
import { UPSTREAM_FILES, UPSTREAM_RECORDS } from "../warehouse/ledger/archive.js";
import { CHANGES, OBSERVATIONS, QUARANTINE_VIEW, RECORDS, TIMELINES } from "../warehouse/ledger/datasets.js";
import { SEARCH } from "../warehouse/search/dataset.js";
import { AUDIT, CVE_PRODUCTS, CVE_SCORES, CVES, CWE, DOCUMENTS, FACTS, HISTORY } from "./cves/stored/datasets.js";
import { EPSS, EPSS_INDEX, EXPLOITS, KEV } from "./exploitation/datasets.js";
import { UPSTREAM_CVES, UPSTREAM_EPSS, UPSTREAM_INDEX } from "./history/datasets.js";
import { AS_OF_MACRO, HISTORY_VIEWS } from "./history/views.js";
import {
  ATTRIBUTES,
  CHANNEL_PACKAGES,
  CVE_KEYS,
  FIRST_MAPPED,
  ISSUE_INDEX,
  MAPPING_INDEX,
  MAPPINGS,
  NAME_MATCHES,
  PRECEDENTS,
  TRACKER_ISSUES,
} from "./nixpkgs/datasets.js";
import { withoutOperatorFiles } from "./nixpkgs/mapping/state.js";
import { ADVISORIES, ADVISORY_PACKAGES, ADVISORY_VIEWS, PACKAGES } from "./packages/stored/datasets.js";
import { COMPUTED } from "./statistics/datasets.js";
import { SUPPORT } from "./scans/end-of-life.js";

export const SCHEMA = new Schema({
  datasets: [
    ...[RECORDS, OBSERVATIONS, CHANGES, TIMELINES, LINKS, SEARCH],
    ...[AUDIT, HISTORY, DOCUMENTS, FACTS, CVES, CVE_SCORES, CVE_PRODUCTS, CWE],
    ...[PACKAGES, ADVISORIES, ADVISORY_PACKAGES],
    ...[EPSS, EPSS_INDEX, KEV, EXPLOITS],
    ...[CHANNEL_PACKAGES, ISSUE_INDEX, TRACKER_ISSUES, CVE_KEYS, FIRST_MAPPED],
    ...[ATTRIBUTES, PRECEDENTS, MAPPING_INDEX, MAPPINGS, NAME_MATCHES],
    ...[UPSTREAM_RECORDS, UPSTREAM_FILES, UPSTREAM_EPSS, UPSTREAM_INDEX, UPSTREAM_CVES],
    SUPPORT,
    COMPUTED,
  ],
  views: [...ADVISORY_VIEWS, QUARANTINE_VIEW, ...HISTORY_VIEWS],
  macros: [AS_OF_MACRO],
  forTransfer: withoutOperatorFiles,
});

export async function openStore(settings: StoreSettings): Promise<DatasetStore> {
  return new DatasetStore(await openBucket(settings), settings.cache, SCHEMA);
}
