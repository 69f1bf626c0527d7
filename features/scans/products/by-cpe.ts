// Judges a component by its CPEs, against the CVE List and NVD.
import { isPresent, sortedSet } from "../../../domain/common/lists.js";
import { shorten } from "../../../domain/common/text.js";
import { doubt } from "../../../domain/coverage/doubt.js";
import { judgeOfCpe, keysOfCpe } from "../../../domain/cve/cpe-verdict.js";
import type { Surroundings } from "../../../domain/matching/cpe/applicability.js";
import { type Cpe, isStated, productOf, wholeVersion } from "../../../domain/matching/cpe/cpe.js";
import type { RangeVerdict } from "../../../domain/nixpkgs/packages.js";
import { type CveJudgement, type CveOfProduct, judgeByCves } from "../../../domain/scan/cve-findings.js";
import { readLinks } from "../../../warehouse/datasets/links.js";
import type { ReadContext } from "../../status/coverage.js";
import { doubtsOnSources, doubtsOnUnreadable, type ProductOptions, readCve, summaryOf } from "./records.js";

export const CPE_SOURCES = ["cvelist", "nvd"];

/** Returns the verdict of most concern among those on a component's several CPEs. */
function worstOf(verdicts: RangeVerdict[]): RangeVerdict {
  const withStatus = (wanted: RangeVerdict["status"]) => verdicts.find(({ status }) => status === wanted);
  const clear: RangeVerdict = { status: "not_in_affected_range", fixedIn: null, range: null };
  return withStatus("in_affected_range") ?? withStatus("unknown") ?? clear;
}

/** Judges the CPEs of one component. They are other names for one product, so the first one's version counts. */
export function judgeCpes(
  context: ReadContext,
  cpes: readonly [Cpe, ...Cpe[]],
  options: ProductOptions & { surroundings: Surroundings },
): CveJudgement {
  const { generation } = context;
  const { facts, surroundings } = options;
  const ids = sortedSet(cpes.flatMap(keysOfCpe).flatMap((key) => readLinks(generation, "product", key)));
  const doubts = doubtsOnSources(context, CPE_SOURCES);
  const cves = ids.flatMap((id): CveOfProduct[] => {
    const evidence = readCve(generation, id, [], options);
    if (!evidence) return [];
    if (!doubts.some(({ kind }) => kind === "quarantined")) doubts.push(...doubtsOnUnreadable([evidence]));
    const judges = cpes.map((cpe) => judgeOfCpe(evidence, cpe, surroundings)).filter(isPresent);
    const judge = (version: string): RangeVerdict => worstOf(judges.map((one) => one(version)));
    return judges.length > 0 ? [{ id, summary: summaryOf(evidence), judge }] : [];
  });
  const [first] = cpes;
  if (cves.length === 0) {
    const unnamed = doubt("unknown_product", `no CVE record names the product ${shorten(productOf(first), 100)}`);
    return { value: [], doubts: [...doubts, unnamed], undecidedCves: [] };
  }
  const judged = judgeByCves(cves, isStated(first.version) ? wholeVersion(first) : null, facts, "cpe");
  return { ...judged, doubts: [...doubts, ...judged.doubts] };
}
