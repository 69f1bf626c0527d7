// Decides whether a CVE affects a CPE, from what its CNA, NVD and the ADP say.
import type { CpeConfiguration, Product } from "../claims/claims.js";
import { isPresent } from "../common/lists.js";
import { type Applicability, applicability, type Surroundings } from "../matching/cpe/applicability.js";
import { type Cpe, parseCpe, productOf } from "../matching/cpe/cpe.js";
import { fold } from "../nixpkgs/identity/names.js";
import { productKey } from "../nixpkgs/identity/subject.js";
import type { RangeVerdict } from "../nixpkgs/packages.js";
import { rangeJudge } from "../nixpkgs/verdict.js";
import type { Evidence } from "./evidence.js";
import { isPlaceholder, isRedistribution } from "./products.js";

type Records = Pick<Evidence, "cvelist" | "nvd">;

/** Returns the keys under which a product is indexed: `vendor:product` of its CPEs, and its own folded names. */
function keysOfProduct(product: Product): string[] {
  if (isRedistribution(product)) return [];
  const named = isPlaceholder(product.product) ? null : productKey(product.vendor, product.product ?? "");
  return [...product.cpes.map(parseCpe).filter(isPresent).map(productOf), named].filter(isPresent);
}

/** Returns the keys under which the CVEs of a CPE's product are indexed. */
export function keysOfCpe(cpe: Cpe): string[] {
  return [productOf(cpe), productKey(cpe.vendor, cpe.product)].filter(isPresent);
}

export function vulnerableCpesIn(configurations: readonly CpeConfiguration[]): Cpe[] {
  const nodes = configurations.flatMap(({ negate, nodes: all }) => (negate ? [] : all.filter((node) => !node.negate)));
  return nodes.flatMap(({ matches }) => matches.flatMap(({ vulnerable, cpe }) => (vulnerable ? [cpe] : [])));
}

/** Returns the keys of all that some products and configurations name. */
export function productKeysIn(products: readonly Product[], configurations: readonly CpeConfiguration[]): string[] {
  return [...new Set([...products.flatMap(keysOfProduct), ...vulnerableCpesIn(configurations).map(productOf)])];
}

const CLEAR: RangeVerdict = { status: "not_in_affected_range", fixedIn: null, range: null };

function unknown(reasonKind: RangeVerdict["reasonKind"], reason: string): RangeVerdict {
  return { status: "unknown", fixedIn: null, range: null, reason, reasonKind };
}

function verdictOfConfigurations({ outcome, range, fixedIn, needs }: Applicability): RangeVerdict {
  if (outcome !== null) return outcome ? { status: "in_affected_range", range, fixedIn } : CLEAR;
  if (needs.length === 0) return unknown("undecided", "the version cannot be ordered against a bound");
  return unknown("other_platform", `it depends on the platform (${needs.slice(0, 3).join(", ")})`);
}

/** Joins the verdicts of the CPE configurations and of the record's own ranges. Neither overrules the other. */
function reconciled(byCpe: RangeVerdict | undefined, byRanges: RangeVerdict | undefined): RangeVerdict {
  if (!byCpe || !byRanges) return byCpe ?? byRanges ?? CLEAR;
  if (byRanges.status === "unknown") return byCpe;
  if (byCpe.status === "unknown") {
    const isOnlyAboutPlatform = byCpe.reasonKind === "other_platform" && byRanges.status === "in_affected_range";
    return isOnlyAboutPlatform ? byCpe : byRanges;
  }
  if (byCpe.status !== byRanges.status) return unknown("sources_disagree", "its authors disagree about this version");
  return { ...byRanges, fixedIn: byRanges.fixedIn ?? byCpe.fixedIn };
}

/**
 * Returns the function that judges a version of a CPE's product, or null if the CVE is not about that product. `update`
 * belongs to the CPE's own version, so it is dropped for any other.
 */
export function judgeOfCpe(
  { cvelist, nvd }: Records,
  cpe: Cpe,
  surroundings: Surroundings,
): ((version: string) => RangeVerdict) | null {
  if (cvelist?.state === "REJECTED" || nvd?.status === "Rejected") return null;
  const configurations = [nvd?.configurations ?? [], cvelist?.configurations ?? []].find((some) =>
    vulnerableCpesIn(some).some((other) => productOf(other) === productOf(cpe)),
  );
  const keys = keysOfCpe(cpe);
  // Where the configurations name the CPE, the record's product of the same name is it, whatever vendor it gives.
  const isSameProduct = (product: Product): boolean =>
    keysOfProduct(product).some((key) => keys.includes(key)) ||
    (configurations !== undefined && fold(product.product ?? "") === fold(cpe.product));
  const byAuthor = [cvelist?.affected ?? [], cvelist?.adpAffected ?? []].map((some) => some.filter(isSameProduct));
  const byRanges = byAuthor.flat().length > 0 ? rangeJudge(byAuthor) : undefined;
  if (!configurations && !byRanges) return null;
  return (version) => {
    const versioned = version.includes(cpe.version) ? cpe : { ...cpe, version, update: "*" };
    const byCpe = configurations && applicability(configurations, versioned, surroundings);
    return reconciled(byCpe ? verdictOfConfigurations(byCpe) : undefined, byRanges?.(version));
  };
}
