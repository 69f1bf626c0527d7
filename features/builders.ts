// The registry of builders. It stands apart from the schema, so that a command which only reads does not load them.
import type { Builder } from "../warehouse/publish/builder.js";
import { CVE_BUILDERS } from "./cves/stored/builders.js";
import { EXPLOITATION_BUILDERS } from "./exploitation/builders.js";
import { NIXPKGS_BUILDERS } from "./nixpkgs/builders.js";
import { ADVISORY_BUILDERS } from "./packages/stored/builders.js";
import { SEARCH_BUILDER } from "./search/builder.js";
import { SUPPORT_BUILDER } from "./scans/end-of-life.js";

/** The builders are called in this order, which is also the order of one CVE's events in the change feed. */
export const BUILDERS: readonly Builder[] = [
  ...CVE_BUILDERS,
  ...ADVISORY_BUILDERS,
  ...EXPLOITATION_BUILDERS,
  ...NIXPKGS_BUILDERS,
  SEARCH_BUILDER,
  SUPPORT_BUILDER,
];
