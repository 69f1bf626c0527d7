// The datasets about the time before the store's first observations, beside those in `warehouse/ledger/archive.ts`.
import { definePack, defineTable } from "../../warehouse/datasets/dataset.js";
import { LINKS } from "../../warehouse/datasets/links.js";
import { ARCHIVE_FORMAT, UPSTREAM_FILES, UPSTREAM_RECORDS } from "../../warehouse/ledger/archive.js";
import { LEDGER } from "../../warehouse/ledger/datasets.js";
import { HISTORY } from "../cves/stored/datasets.js";
import { EPSS } from "../exploitation/datasets.js";
import { HISTORY_INDEX } from "./archives.js";

export const UPSTREAM_EPSS = defineTable({
  name: "upstream_epss",
  version: 1,
  permanent: true,
  format: ARCHIVE_FORMAT,
  wholeFiles: "series",
  about: "EPSS scores for the backfilled days",
  columns: { ...EPSS.columns, model: ["VARCHAR", "The model's version; null for the first model, of 2021"] },
  orderBy: "cve_id",
});

/** Each archived record's revisions by its address, and the archived advisories by each CVE and package that they name. */
export const UPSTREAM_INDEX = definePack({
  name: "upstream_index",
  version: 1,
  optional: true,
  follower: HISTORY_INDEX,
  inputs: [UPSTREAM_RECORDS, UPSTREAM_FILES, LINKS],
});

export const UPSTREAM_CVES = defineTable({
  name: "upstream_cves",
  version: 1,
  optional: true,
  follower: HISTORY_INDEX,
  inputs: [UPSTREAM_RECORDS, UPSTREAM_INDEX, ...LEDGER, LINKS, HISTORY],
  about: "Each CVE as the backfilled archives had it, whenever one of them changed it",
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    changed_at: ["TIMESTAMP", "The commit's time, or KEV's dateAdded"],
    state: ["VARCHAR", "The record's state then; UNKNOWN without an archived CVE record"],
    availability: ["VARCHAR", "Its availability then"],
    severity: ["VARCHAR", "Its severity then. No archive has NVD's scores"],
    cvss_score: ["DOUBLE", "Its score then"],
    cvss_version: ["VARCHAR", "That score's CVSS version"],
    cvss_source: ["VARCHAR", "That score's author"],
    kev_listed: ["BOOLEAN", "KEV listed it; null without a history of KEV"],
    sources: ["VARCHAR[]", "The sources that had data"],
    ssvc_exploitation: ["VARCHAR", "CISA's decision then: none, poc or active"],
    assigner: ["VARCHAR", "The CNA's short name"],
    published_at: ["TIMESTAMP", "The date of publication that it stated then"],
    commit_id: ["VARCHAR", "The commit that changed it"],
    archives_end_at: ["TIMESTAMP", "From when the store's own observations answer; null if one source has none"],
  },
  orderBy: "cve_id, changed_at",
});

/** The datasets that an answer about the past reads by key. */
export const UPSTREAM_PACKS = [UPSTREAM_RECORDS, UPSTREAM_INDEX];
