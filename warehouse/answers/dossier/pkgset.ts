import { recordKey } from "../../../domain/wire-names.js";
import type { DossierFacts } from "../../cve-facts.js";
import type { View } from "../coverage.js";
import type { Reach } from "./reach.js";

/** A list is null where it could not be told. */
export function pkgsetOf(_view: View, _id: string, { issues }: DossierFacts, { unreached }: Reach) {
  return {
    trackerIssues: issues.length === 0 && unreached.includes(recordKey("tracker")) ? null : issues,
    mapping: "not_loaded",
    candidates: null as
      { identity: string; attributes: string[]; channels: { channel: string; attr: string }[] }[] | null,
  };
}
