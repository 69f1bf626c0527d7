// Judges the components of one inventory that no advisory database covers, each distinct one once.
import { isPresent } from "../../../domain/common/lists.js";
import { Surroundings } from "../../../domain/matching/cpe/applicability.js";
import { parseCpe } from "../../../domain/matching/cpe/cpe.js";
import { getOrCompute } from "../../../domain/matching/memoize.js";
import type { Inventory } from "../../../domain/sbom/component.js";
import type { CveJudgement } from "../../../domain/scan/cve-findings.js";
import type { ProductQuery } from "../../../domain/scan/targets.js";
import type { ReadContext } from "../../status/coverage.js";
import { CPE_SOURCES, judgeCpes } from "./by-cpe.js";
import { judgeNixPackage, NIX_SOURCES } from "./by-nixpkgs.js";

import type { ProductOptions } from "./records.js";

export function sourcesFor(query: ProductQuery): string[] {
  return "cpes" in query ? CPE_SOURCES : NIX_SOURCES;
}

export function productJudge(
  context: ReadContext,
  { components }: Inventory,
  options: ProductOptions,
): (query: ProductQuery) => CveJudgement {
  const judged = new Map<string, CveJudgement>();
  let surroundings: Surroundings | undefined;
  const judge = (_key: string, query: ProductQuery): CveJudgement => {
    if (!("cpes" in query)) return judgeNixPackage(context, query.nix, options);
    surroundings ??= new Surroundings(components.flatMap(({ cpes = [] }) => cpes.map(parseCpe).filter(isPresent)));
    return judgeCpes(context, query.cpes, { ...options, surroundings });
  };
  return (query) => getOrCompute(judged, JSON.stringify(query), judge, query);
}
