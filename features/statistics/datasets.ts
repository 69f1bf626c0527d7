import { definePack } from "../../warehouse/datasets/dataset.js";
import { CVE_SCORES, CVES, DOCUMENTS, FACTS } from "../cves/stored/datasets.js";
import { EPSS_INDEX, EXPLOITS, KEV } from "../exploitation/datasets.js";
import { ISSUE_INDEX, MAPPINGS, TRACKER_ISSUES } from "../nixpkgs/datasets.js";
import { ADVISORIES, ADVISORY_PACKAGES, PACKAGES } from "../packages/stored/datasets.js";

/** The answers of the recompute workflow. Each run replaces them all. */
export const COMPUTED = definePack({
  name: "computed",
  version: 1,
  follower: "recompute",
  inputs: [
    CVES,
    CVE_SCORES,
    DOCUMENTS,
    FACTS,
    ADVISORIES,
    ADVISORY_PACKAGES,
    PACKAGES,
    KEV,
    EPSS_INDEX,
    EXPLOITS,
    TRACKER_ISSUES,
    ISSUE_INDEX,
    MAPPINGS,
  ],
});
