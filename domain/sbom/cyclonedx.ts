// Reads a CycloneDX document.
import { cveIdsIn } from "../claims/ids.js";
import { isObject, type JsonObject, list, object, objects, text, texts } from "../common/json.js";
import { sourcePackageNamed } from "../matching/ecosystems/distributions.js";
import type { Named } from "../matching/ecosystems/identity.js";
import {
  checkCount,
  type Component,
  cpesAmong,
  type Edge,
  entriesOf,
  keyword,
  type Location,
  purlFields,
  type Sbom,
  stated,
} from "./component.js";
import { assignRoles, type TypedEntry } from "./roles.js";

/** Returns the value of an entry's first property whose name matches a pattern. */
type Properties = (name: RegExp) => string | null;

/** The properties by which cdxgen and CycloneDX's own tools say that only development needs a package. */
const DEV_PROPERTY = /^cdx:(npm:package:development|composer:package:isDevRequirement)$/;

function valuesOf(entry: JsonObject, pattern: RegExp): string[] {
  return objects(entry.properties).flatMap(({ name, value }) =>
    pattern.test(text(name) ?? "") ? (stated(value) ?? []) : [],
  );
}

/** Returns the files in which the generator found an entry. */
function locationsOf(entry: JsonObject): Location[] | undefined {
  const occurrences = objects(object(entry.evidence).occurrences).map(({ location }) => location);
  const paths = new Set([...texts(occurrences), ...valuesOf(entry, /^syft:location:0:path$/)]);
  return paths.size > 0 ? [...paths].map((path) => ({ path })) : undefined;
}

/** Returns the CVEs that an entry's patches are said to resolve, or are named for. Their text proves nothing. */
function patchedCves(entry: JsonObject): string[] | undefined {
  const names = objects(object(entry.pedigree).patches).flatMap(({ resolves, diff }) => [
    ...objects(resolves).map(({ id }) => id),
    text(object(diff).url)?.replace(/.*\//, ""),
  ]);
  return names.length > 0 ? cveIdsIn(texts(names).join(" ").toUpperCase()) : undefined;
}

function propertiesOf(entry: JsonObject): Properties {
  const properties = objects(entry.properties);
  return (pattern) => stated(properties.find(({ name }) => pattern.test(text(name)?.trim() ?? ""))?.value);
}

/** Returns an entry's source package. Trivy, Syft and cdxgen each name it in properties of their own. */
function sourcePackageOf(property: Properties): Named | null {
  const named = sourcePackageNamed(
    property(/(^|:)(SrcName|SourcePackage)$|^syft:metadata:(source|originPackage|sourceRpm)$/i),
  );
  const version = named && property(/(^|:)(SrcVersion|sourceVersion)$/i);
  if (!named || !version) return named;
  const epoch = property(/(^|:)SrcEpoch$/i);
  const release = property(/(^|:)SrcRelease$/i);
  return { name: named.name, version: `${epoch ? `${epoch}:` : ""}${version}${release ? `-${release}` : ""}` };
}

/**
 * Returns an entry's purl, and those that its evidence concludes. Some build plugins write the purl only as the
 * bom-ref.
 */
function purlsOf(entry: JsonObject): unknown[] {
  const identities = objects([object(entry.evidence).identity].flat());
  const concluded = identities.filter(({ field }) => field === "purl").map(({ concludedValue }) => concludedValue);
  const ref = text(entry["bom-ref"]);
  return [stated(entry.purl) ?? (ref?.startsWith("pkg:") ? ref : null), ...concluded];
}

function readEntry(entry: JsonObject): TypedEntry {
  const group = stated(entry.group);
  const name = stated(entry.name);
  const property = propertiesOf(entry);
  const { purl, otherPurls } = purlFields(purlsOf(entry));
  const component: Component = {
    purl,
    otherPurls,
    name: group && name ? `${group}/${name}` : name,
    version: stated(entry.version),
    ref: stated(entry["bom-ref"]),
    source: sourcePackageOf(property),
    module: property(/(^|:)modularitylabel$/i) ?? undefined,
    isAction: property(/^syft:package:type$/)?.startsWith("github-action") ? true : undefined,
    cpes: cpesAmong([entry.cpe, ...valuesOf(entry, /^syft:cpe23$/)]),
    locations: locationsOf(entry),
    patched: patchedCves(entry),
    dev: keyword(entry.scope) === "excluded" || property(DEV_PROPERTY) === "true" ? true : undefined,
  };
  const type = keyword(entry.type);
  const isTrivyTarget = type === "application" && property(/^aquasecurity:trivy:Class$/) !== null;
  return { component, type, isTrivyTarget };
}

function dependencyEdges(document: JsonObject): Edge[] {
  return objects(document.dependencies).flatMap(({ ref, dependsOn }) =>
    texts(list(dependsOn).map(stated)).map((child): Edge => [stated(ref) ?? "", child]),
  );
}

/** Returns the entry of the component that a document describes, and adds it to `entries` if it is not among them. */
function findOrAddSubject(described: JsonObject, entries: TypedEntry[]): Component {
  const subject = readEntry(described);
  const { ref, purl } = subject.component;
  const isSubject = ({ component }: TypedEntry): boolean =>
    component.purl === purl && (ref === null ? purl !== null : component.ref === ref);
  const listed = entries.find(isSubject);
  if (!listed) entries.push(subject);
  return (listed ?? subject).component;
}

/** Reads a CycloneDX document, nested components included. Throws if it has more than `limit` components. */
export function readCycloneDx(document: JsonObject, limit: number): Sbom {
  const entries: TypedEntry[] = [];
  const edges = dependencyEdges(document);
  const walk = (components: unknown, parent: Component | null): void => {
    for (const entry of entriesOf(components, "components").map(object)) {
      const typed = readEntry(entry);
      const { component } = typed;
      entries.push(typed);
      checkCount(entries.length, limit);
      // Nesting is an edge of the graph too, so both of its ends need an id.
      if (parent !== null || list(entry.components).length > 0) component.ref ??= `entry ${entries.length}`;
      if (parent?.ref && component.ref) edges.push([parent.ref, component.ref]);
      walk(entry.components, component);
    }
  };
  // Tools and pedigree are not installed software. The subject and what it contains are.
  const described = object(document.metadata).component;
  walk(object(described).components, null);
  walk(document.components, null);

  const subject = isObject(described) ? [findOrAddSubject(described, entries)] : [];
  assignRoles(entries, { subject, edges });
  return {
    format: "CycloneDX",
    specVersion: stated(document.specVersion) ?? "unknown",
    components: entries.map(({ component }) => component),
    subject,
    id: stated(document.serialNumber) ?? undefined,
    revision: stated(document.version) ?? undefined,
    edges,
  };
}
