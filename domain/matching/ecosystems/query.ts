// Builds a query, which says what to look up, from what a user or an SBOM says about a package.
import { doubt, type Doubt } from "../../coverage/doubt.js";
import { distributionOf, distributionQuery } from "./distributions.js";
import { ecosystemOfPurl, splitEcosystem } from "./ecosystems.js";
import type { Hints, Query } from "./identity.js";
import { languageNames } from "./languages.js";
import type { Purl } from "./purl.js";

const DISTRIBUTION_TYPES = ["deb", "rpm", "apk", "alpine"];

/** Returns the query for a purl, or the reason why there is nothing to look up. */
export function queryOfPurl(purl: Purl, hints: Hints = {}): Query | Doubt {
  const { namespace } = purl;
  const type = purl.type === "github" && hints.isAction ? "githubactions" : purl.type;
  const isDistribution = DISTRIBUTION_TYPES.includes(type);
  const ecosystem = isDistribution ? distributionOf(purl, hints) : ecosystemOfPurl(type, namespace);
  if (ecosystem && isDistribution) return distributionQuery(ecosystem, purl, hints);
  if (ecosystem) {
    const { names, naming } = languageNames(ecosystem, purl, hints);
    return { ecosystem, names, naming, stream: null, distro: null };
  }
  if (isDistribution && namespace === "") return doubt("unidentified", `the pkg:${type} purl names no distribution`);
  return doubt(
    "unsupported",
    `no advisory data exists for pkg:${type}${isDistribution ? `/${namespace}` : ""} packages`,
  );
}

/** Returns the query for a name that a person typed, which may have any of the spellings that a purl can. */
export function queryOfName(ecosystemName: string, name: string, version: string | null): Query {
  const exact = queryOfFiledName(ecosystemName, name, version);
  const { ecosystem, names } = exact;
  if (ecosystem.filedUnder) return { ...exact, naming: "binary" };
  const purl = { type: "", namespace: "", ...names[0], qualifiers: {}, subpath: null };
  return { ...exact, ...languageNames(ecosystem, purl, { name: purl.name }) };
}

/** Returns the query for a name exactly as records spell it, which for a distribution is the source package's. */
export function queryOfFiledName(ecosystemName: string, name: string, version: string | null): Query {
  return {
    ...splitEcosystem(ecosystemName),
    names: [{ name: name.trim(), version: version?.trim() || null }],
    naming: "exact",
    distro: null,
  };
}
