// Finds the CVEs of a vendor's product, for those who follow it.
import { BadInput } from "../../domain/common/errors.js";
import { isPresent, sortedSet } from "../../domain/common/lists.js";
import { productKeysIn } from "../../domain/cve/cpe-verdict.js";
import type { Evidence } from "../../domain/cve/evidence.js";
import { splitProduct } from "../../domain/digest/follows.js";
import { productKey } from "../../domain/nixpkgs/identity/subject.js";
import { readLinks } from "../../warehouse/datasets/links.js";
import type { Generation } from "../../warehouse/generations/generation.js";

/** Returns the keys of a product that is written `vendor:product`, as in a CPE or as in a CVE record. */
export function keysOfWrittenProduct(written: string): string[] {
  const names = splitProduct(written);
  if (!names) throw new BadInput("unsupported", "A product is written vendor:product, such as apache:log4j.");
  const asInCpe = names.map((name) => name.toLowerCase().replaceAll(" ", "_")).join(":");
  return [asInCpe, productKey(...names)].filter(isPresent);
}

/** Returns the CVEs that have ever named a product. */
export function cvesOfProduct(generation: Generation, keys: readonly string[]): string[] {
  return sortedSet(keys.flatMap((key) => readLinks(generation, "product", key)));
}

/** Returns the keys of the products that a CVE's records name. */
export function productKeysOfCve({ cvelist, nvd }: Pick<Evidence, "cvelist" | "nvd">): string[] {
  const products = [...(cvelist?.affected ?? []), ...(cvelist?.adpAffected ?? [])];
  return productKeysIn(products, [...(cvelist?.configurations ?? []), ...(nvd?.configurations ?? [])]);
}
