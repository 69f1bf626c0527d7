import { object, objects, text, texts, type JsonObject } from "../json.js";
import { sourcePackageNamed, type Named } from "../packages/query.js";
import { checkCount, entriesOf, stated, withDistro, type Component, type Sbom } from "./component.js";

function sourceOf(sourceInfo: unknown): Named | null {
  return sourcePackageNamed(/^built package from: (.+)$/.exec(text(sourceInfo)?.trim() ?? "")?.[1]);
}

/** Of several, one with a version. */
function bestPurl(locators: unknown[]): string | null {
  const purls = texts(locators.map(stated));
  return purls.find((purl) => /^pkg:[^?#]*[^/]@/.test(purl)) ?? purls[0] ?? null;
}

function sbomOf(
  specVersion: string,
  components: Component[],
  isSystem: (index: number) => boolean,
  described: string[],
): Sbom {
  const subjects = new Set(described);
  const systems = components.filter((_, index) => isSystem(index));
  return {
    format: "SPDX",
    specVersion,
    components: withDistro(components, systems),
    subject: components.filter(({ ref }) => ref !== null && subjects.has(ref)),
  };
}

export function readSpdx2(document: JsonObject, limit: number): Sbom {
  const packages = entriesOf(document.packages, "packages").map(object);
  checkCount(packages.length, limit);
  const components = packages.map((entry) => ({
    purl: bestPurl(
      objects(entry.externalRefs)
        .filter(({ referenceType }) => /(^|\/)purl$/i.test(text(referenceType) ?? ""))
        .map((ref) => ref.referenceLocator),
    ),
    name: stated(entry.name),
    version: stated(entry.versionInfo),
    ref: text(entry.SPDXID),
    source: sourceOf(entry.sourceInfo),
  }));
  const describes = objects(document.relationships).filter(({ relationshipType }) => relationshipType === "DESCRIBES");
  const described = [
    ...texts(document.documentDescribes),
    ...texts(describes.map(({ relatedSpdxElement }) => relatedSpdxElement)),
  ];
  const isSystem = (index: number): boolean =>
    /^OPERATING.SYSTEM$/.test(text(packages[index]?.primaryPackagePurpose) ?? "") ||
    /^SPDXRef-OperatingSystem/.test(components[index]?.ref ?? "");
  return sbomOf(stated(document.spdxVersion)?.replace(/^SPDX-/i, "") ?? "unknown", components, isSystem, described);
}

export function readSpdx3(document: JsonObject, specVersion: string, limit: number): Sbom {
  const elements = entriesOf(document["@graph"], "@graph").map(object);
  const packages = elements.filter((element) => (element.type ?? element["@type"]) === "software_Package");
  checkCount(packages.length, limit);
  const components = packages.map((entry) => {
    const identifiers = objects(entry.externalIdentifier).filter(
      ({ externalIdentifierType }) => externalIdentifierType === "packageUrl",
    );
    return {
      purl: bestPurl([entry.software_packageUrl, ...identifiers.map(({ identifier }) => identifier)]),
      name: stated(entry.name),
      version: stated(entry.software_packageVersion),
      ref: text(entry.spdxId),
      source: sourceOf(entry.software_sourceInfo),
    };
  });
  const isSystem = (index: number): boolean => packages[index]?.software_primaryPurpose === "operatingSystem";
  return sbomOf(
    specVersion,
    components,
    isSystem,
    elements.flatMap(({ rootElement }) => texts(rootElement)),
  );
}
