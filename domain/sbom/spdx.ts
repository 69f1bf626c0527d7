// Reads SPDX 2 and SPDX 3 documents.
import { type JsonObject, list, object, objects, text, texts } from "../common/json.js";
import { sourcePackageNamed } from "../matching/ecosystems/distributions.js";
import type { Named } from "../matching/ecosystems/identity.js";
import {
  checkCount,
  type Component,
  cpesAmong,
  type Edge,
  entriesOf,
  keyword,
  purlFields,
  type Sbom,
  stated,
} from "./component.js";
import { assignRoles, type TypedEntry } from "./roles.js";

interface Relationship {
  from: string;
  /** The relationship's type as `keyword` spells it, which is the same for SPDX 2 and 3. */
  type: string;
  to: string;
}

const PARENT_FIRST = /^(dependson|contains|(has)?(static|dynamic)link|hasprerequisite|has\w+dependency)$/;
const CHILD_FIRST = /^(\w*dependencyof|containedby|prerequisitefor|packageof|optionalcomponentof)$/;

const SPDX3_PACKAGES = ["software_Package", "ai_AIPackage", "dataset_DatasetPackage"];

function sourcePackageOf(sourceInfo: unknown): Named | null {
  return sourcePackageNamed(/^built package from: (.+)$/.exec(text(sourceInfo)?.trim() ?? "")?.[1]);
}

/**
 * Removes the edges from a scanned folder or image to the packages that something else depends on. The folder contains
 * every package, so such an edge is not a further path to the package.
 */
function withoutInventoryEdges(edges: Edge[], entries: TypedEntry[], described: ReadonlySet<string>): Edge[] {
  const places = entries.filter(
    ({ component, type }) => described.has(component.ref ?? "") && ["file", "container"].includes(type),
  );
  const placeIds = new Set(places.map(({ component }) => component.ref));
  const dependedOn = new Set(edges.filter(([parent]) => !placeIds.has(parent)).map(([, child]) => child));
  return edges.filter(([parent, child]) => !placeIds.has(parent) || !dependedOn.has(child));
}

/** Marks the packages that are only ever said to be a dependency for development or tests. */
function markDevelopmentOnly(components: readonly Component[], relationships: readonly Relationship[]): void {
  const isForDevelopment = ({ type }: Relationship): boolean => /^(dev|test)dependencyof$/.test(type);
  const forDevelopment = new Set(relationships.filter(isForDevelopment).map(({ from }) => from));
  for (const relationship of relationships) {
    const { from, type, to } = relationship;
    if (PARENT_FIRST.test(type)) forDevelopment.delete(to);
    if (CHILD_FIRST.test(type) && !isForDevelopment(relationship)) forDevelopment.delete(from);
  }
  for (const component of components) if (forDevelopment.has(component.ref ?? "")) component.dev = true;
}

/**
 * Builds an SBOM from a document's packages and relationships. `describedIds` are the subjects that the document names
 * outside its relationships.
 */
function assembleSbom(
  about: Pick<Sbom, "specVersion" | "id">,
  entries: TypedEntry[],
  relationships: Relationship[],
  describedIds: string[],
): Sbom {
  const described = new Set(describedIds);
  const packageIds = new Set(entries.map(({ component }) => component.ref));
  const edges: Edge[] = [];
  for (const { from, type, to } of relationships) {
    // Older releases of Trivy write DESCRIBE.
    if (type === "describes" || type === "describe") described.add(to);
    if (type === "describedby") described.add(from);
    // A document's files are no components, so edges to them are left out.
    if (PARENT_FIRST.test(type) && packageIds.has(to)) edges.push([from, to]);
    if (CHILD_FIRST.test(type) && packageIds.has(from)) edges.push([to, from]);
  }
  const components = entries.map(({ component }) => component);
  markDevelopmentOnly(components, relationships);
  const subject = components.filter(({ ref }) => ref !== null && described.has(ref));
  assignRoles(entries, { subject, edges });
  return { format: "SPDX", ...about, components, subject, edges: withoutInventoryEdges(edges, entries, described) };
}

function readSpdx2Package(entry: JsonObject): TypedEntry {
  const locatorsOf = (type: RegExp): unknown[] =>
    objects(entry.externalRefs)
      .filter(({ referenceType }) => type.test(keyword(referenceType)))
      .map(({ referenceLocator }) => referenceLocator);
  const ref = stated(entry.SPDXID);
  const { purl, otherPurls } = purlFields(locatorsOf(/(^|\/)purl$/));
  const component = {
    purl,
    otherPurls,
    name: stated(entry.name),
    version: stated(entry.versionInfo),
    ref,
    source: sourcePackageOf(entry.sourceInfo),
    cpes: cpesAmong(locatorsOf(/cpe2\dtype$/)),
  };
  // SPDX 2.2 has no purposes, so Trivy puts them in the id.
  const type = ref?.startsWith("SPDXRef-OperatingSystem") ? "operatingsystem" : keyword(entry.primaryPackagePurpose);
  const isTrivyTarget = ref?.startsWith("SPDXRef-Application-") === true && component.version === null;
  return { component, type, isTrivyTarget };
}

export function readSpdx2(document: JsonObject, limit: number): Sbom {
  const packages = entriesOf(document.packages, "packages").map(object);
  checkCount(packages.length, limit);
  const relationships = objects(document.relationships).map((relationship) => ({
    from: stated(relationship.spdxElementId) ?? "",
    type: keyword(relationship.relationshipType),
    to: stated(relationship.relatedSpdxElement) ?? "",
  }));
  const about = {
    specVersion: stated(document.spdxVersion)?.replace(/^SPDX-/i, "") ?? "unknown",
    id: stated(document.documentNamespace) ?? undefined,
  };
  return assembleSbom(
    about,
    packages.map(readSpdx2Package),
    relationships,
    texts(list(document.documentDescribes).map(stated)),
  );
}

function readSpdx3Package(entry: JsonObject): TypedEntry {
  const identifiersOf = (type: RegExp): unknown[] =>
    objects(entry.externalIdentifier)
      .filter(({ externalIdentifierType }) => type.test(keyword(externalIdentifierType)))
      .map(({ identifier }) => identifier);
  const component = {
    ...purlFields([entry.software_packageUrl, ...identifiersOf(/^packageurl$/)]),
    name: stated(entry.name),
    version: stated(entry.software_packageVersion),
    ref: stated(entry.spdxId),
    source: sourcePackageOf(entry.software_sourceInfo),
    cpes: cpesAmong(identifiersOf(/^cpe/)),
  };
  const type = keyword(entry.software_primaryPurpose);
  return { component, type, isTrivyTarget: false };
}

export function readSpdx3(document: JsonObject, specVersion: string, limit: number): Sbom {
  const elements = entriesOf(document["@graph"], "@graph").map(object);
  const packages = elements.filter((element) =>
    SPDX3_PACKAGES.includes(stated(element.type ?? element["@type"]) ?? ""),
  );
  checkCount(packages.length, limit);
  const relationships = elements.flatMap(({ from, relationshipType, to }) =>
    texts([to].flat()).map((one) => ({ from: stated(from) ?? "", type: keyword(relationshipType), to: one })),
  );
  const roots = elements.flatMap(({ rootElement }) => texts(rootElement));
  return assembleSbom({ specVersion }, packages.map(readSpdx3Package), relationships, roots);
}
