// Works out what to look up for each entry of an SBOM.
import { badRequest, messageOf } from "../common/errors.js";
import { shorten } from "../common/text.js";
import { doubt, type Doubt } from "../coverage/doubt.js";
import { type Cpe, isStated, parseCpe, wholeVersion } from "../matching/cpe/cpe.js";
import type { Named, Query } from "../matching/ecosystems/identity.js";
import { parsePurl, type Purl, purlOrNull } from "../matching/ecosystems/purl.js";
import { queryOfPurl } from "../matching/ecosystems/query.js";
import { registryPurl, splitStoreName } from "../nixpkgs/store-names.js";
import type { Component, Inventory } from "../sbom/component.js";
import { isSystemPurl } from "../sbom/roles.js";

/** One of an entry's purls, with what to look up for it or why there is nothing. */
export interface Lookup {
  purl: string | null;
  name: string | null;
  version: string | null;
  query: Query | Doubt;
  /** Its ecosystem, where that is known although there is nothing to look up. */
  ecosystem?: string;
}

/** What to judge by CVE records, for an entry that no advisory database covers. */
export type ProductQuery = { cpes: [Cpe, ...Cpe[]] } | { nix: Named };

/** An entry of an SBOM, with a look-up for each of its purls. */
export interface ScanTarget {
  component: Component;
  lookups: [Lookup, ...Lookup[]];
  product?: ProductQuery;
}

function lookupOf(written: string | null, component: Component): Lookup {
  const { name, version } = component;
  if (written === null) return { purl: null, name, version, query: doubt("unidentified", "it has no purl") };
  let purl: Purl;
  try {
    purl = parsePurl(written);
  } catch (error) {
    return { purl: written, name, version, query: doubt("unidentified", messageOf(error)) };
  }
  const query = queryOfPurl(purl.type === "nix" ? (registryPurl(purl) ?? purl) : purl, component);
  if (component.doubt?.kind === "not_from_registry") {
    const ecosystem = "kind" in query ? undefined : query.ecosystem.name;
    return { purl: written, name, version, query: component.doubt, ecosystem };
  }
  if (purl.type === "nix") return { purl: written, name: purl.name, version: purl.version ?? version, query };
  if ("kind" in query) return { purl: written, name: name ?? purl.name, version: purl.version ?? version, query };
  const { ecosystem, names } = query;
  // A distribution's package keeps its own name, and an npm alias gives way to what is really installed.
  if (ecosystem.filedUnder) return { purl: written, name: purl.name, version: purl.version ?? version, query };
  const shownVersion = ecosystem.name === "npm" ? names[0].version : (purl.version ?? version);
  return { purl: written, name: names[0].name, version: shownVersion, query };
}

/** Returns a CPE with its entry's version, if it states none itself. */
function withVersion(cpe: Cpe, version: string | null): Cpe {
  return isStated(cpe.version) || version === null ? cpe : { ...cpe, version: version.toLowerCase() };
}

/**
 * Returns what to judge an entry by if none of its purls can be looked up. A Nix package's CPE is only its name twice,
 * so it is not used. Nor is that of a package whose distribution is not named, since that may have data.
 */
function productQueryOf({ cpes = [] }: Component, lookups: ScanTarget["lookups"]): ProductQuery | undefined {
  const [{ purl, name, version }] = lookups;
  const hasNoData = ({ query, purl: own }: Lookup): boolean =>
    "kind" in query && (query.kind === "unsupported" || (query.kind === "unidentified" && !isSystemPurl(own)));
  if (!lookups.every(hasNoData)) return undefined;
  if (name !== null && purlOrNull(purl)?.type === "nix") {
    // A generator gives a derivation's whole name where it has no `pname`, as in `bash-5.2-p15`.
    const split = splitStoreName(name);
    return { nix: version !== null && split.version?.startsWith(version) ? split : { name, version } };
  }
  const [first, ...others] = cpes.flatMap((text) => parseCpe(text) ?? []).map((cpe) => withVersion(cpe, version));
  return first && { cpes: [first, ...others] };
}

/** Returns the component that a CPE stands for, or throws if the text is none. */
export function componentOfCpe(written: string): Component {
  const cpe = parseCpe(written);
  if (!cpe) throw badRequest(`"${shorten(written, 80)}" is not a CPE, such as cpe:2.3:a:openssl:openssl:3.0.1`);
  const version = isStated(cpe.version) ? wholeVersion(cpe) : null;
  return { purl: null, name: cpe.product, version, ref: null, cpes: [written] };
}

export function targetOf(component: Component): ScanTarget {
  const others = (component.otherPurls ?? []).map((purl) => lookupOf(purl, component));
  const lookups: ScanTarget["lookups"] = [lookupOf(component.purl, component), ...others];
  return { component, lookups, product: productQueryOf(component, lookups) };
}

/**
 * Returns the SBOM with its subject among its components. Release 0.1.0 stored a watched CycloneDX subject apart from
 * them.
 */
export function withSubjectListed<Listing extends Inventory>(sbom: Listing): Listing {
  const components = [...sbom.components];
  // Storing an SBOM as JSON turns the subject into a copy of its entry.
  const subject = sbom.subject.map((described) => {
    const listed = components.find(({ ref, purl }) => ref === described.ref && purl === described.purl);
    if (listed) return listed;
    if (described.purl === null || described.notPackage) return described;
    const isImage = /^pkg:(oci|docker)\//.test(described.purl);
    const component: Component = {
      name: null,
      version: null,
      ...described,
      notPackage: isImage ? "container" : undefined,
    };
    components.push(component);
    return component;
  });
  return { ...sbom, components, subject };
}
