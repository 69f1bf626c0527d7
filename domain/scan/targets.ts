// Works out what to look up for each entry of an SBOM.
import { messageOf } from "../common/errors.js";
import { doubt, type Doubt } from "../coverage/doubt.js";
import type { Query } from "../matching/ecosystems/identity.js";
import { parsePurl, type Purl } from "../matching/ecosystems/purl.js";
import { queryOfPurl } from "../matching/ecosystems/query.js";
import type { Component, Sbom } from "../sbom/component.js";

/** One of an entry's purls, with what to look up for it or why there is nothing. */
export interface Lookup {
  purl: string | null;
  name: string | null;
  version: string | null;
  query: Query | Doubt;
}

/** An entry of an SBOM, with a look-up for each of its purls. */
export interface ScanTarget {
  component: Component;
  lookups: [Lookup, ...Lookup[]];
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
  const query = queryOfPurl(purl, component);
  if ("kind" in query) return { purl: written, name: name ?? purl.name, version: purl.version ?? version, query };
  const { ecosystem, names } = query;
  // A distribution's package keeps its own name, and an npm alias gives way to what is really installed.
  if (ecosystem.filedUnder) return { purl: written, name: purl.name, version: purl.version ?? version, query };
  const shownVersion = ecosystem.name === "npm" ? names[0].version : (purl.version ?? version);
  return { purl: written, name: names[0].name, version: shownVersion, query };
}

export function targetOf(component: Component): ScanTarget {
  const others = (component.otherPurls ?? []).map((purl) => lookupOf(purl, component));
  return { component, lookups: [lookupOf(component.purl, component), ...others] };
}

/**
 * Returns the SBOM with its subject among its components. Release 0.1.0 stored a watched CycloneDX subject apart from
 * them.
 */
export function withSubjectListed(sbom: Sbom): Sbom {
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
