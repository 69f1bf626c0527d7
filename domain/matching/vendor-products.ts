// The keys under which advisories are filed for products that belong to no ecosystem.
import { type Cpe, productOf } from "./cpe/cpe.js";
import type { Purl } from "./ecosystems/purl.js";

/** These stand where an ecosystem's name would. */
export const BY_CPE = "CPE";
export const BY_PURL = "purl";

export const productOfCpe = (cpe: Cpe) => ({ ecosystem: BY_CPE, name: productOf(cpe) });

export function productOfPurl({ type, namespace, name }: Purl) {
  return { ecosystem: BY_PURL, name: [type, namespace, name].filter(Boolean).join("/").toLowerCase() };
}
