// Rewrites a CycloneDX document in XML as the JSON that it stands for, as far as a scan reads it.
import { BadInput } from "../../../../domain/common/errors.js";
import type { JsonObject } from "../../../../domain/common/json.js";
import { shorten } from "../../../../domain/common/text.js";
import { elementsAt, parseXml, textAt, type XmlElement } from "../syntax/xml.js";

/** Returns the text of some of an element's children, each under its name. */
function fields(element: XmlElement | undefined, ...names: string[]): JsonObject {
  return Object.fromEntries(names.map((name) => [name, textAt(element, name)]));
}

function componentOf(element: XmlElement): JsonObject {
  const patches = elementsAt(element, "pedigree", "patches", "patch").map((patch) => ({
    resolves: elementsAt(patch, "resolves", "issue").map((issue) => fields(issue, "id")),
  }));
  return {
    type: element.attributes.type,
    "bom-ref": element.attributes["bom-ref"],
    ...fields(element, "group", "name", "version", "purl", "cpe", "scope"),
    properties: elementsAt(element, "properties", "property").map(({ attributes, text }) => {
      return { name: attributes.name, value: text };
    }),
    evidence: {
      identity: elementsAt(element, "evidence", "identity").map((one) => fields(one, "field", "concludedValue")),
      occurrences: elementsAt(element, "evidence", "occurrences", "occurrence").map((one) => fields(one, "location")),
    },
    pedigree: { patches },
    components: elementsAt(element, "components", "component").map(componentOf),
  };
}

/** Lists the dependencies of an element and of those within it, since XML may nest them to any depth. */
function dependenciesOf(element: XmlElement): JsonObject[] {
  const children = elementsAt(element, "dependency");
  if (children.length === 0) return [];
  const own = { ref: element.attributes.ref, dependsOn: children.map(({ attributes }) => attributes.ref) };
  return [own, ...children.flatMap(dependenciesOf)];
}

function vulnerabilityOf(element: XmlElement): JsonObject {
  const [analysis] = elementsAt(element, "analysis");
  return {
    ...fields(element, "id", "updated", "published"),
    references: elementsAt(element, "references", "reference").map((reference) => fields(reference, "id")),
    analysis: analysis && fields(analysis, "state", "justification", "detail", "firstIssued", "lastUpdated"),
    affects: elementsAt(element, "affects", "target").map((target) => {
      const versions = elementsAt(target, "versions", "version").map((one) =>
        fields(one, "version", "range", "status"),
      );
      return { ref: textAt(target, "ref"), versions: versions.length > 0 ? versions : undefined };
    }),
  };
}

export function cycloneDxOfXml(text: string): JsonObject {
  const bom = parseXml(text);
  const namespaces = Object.values(bom.attributes).join(" ");
  const specVersion = /cyclonedx\.org\/schema\/bom\/([\d.]+)/.exec(namespaces)?.[1];
  if (bom.name !== "bom" || specVersion === undefined) {
    const message = `This is XML with the root <${shorten(bom.name, 40)}>, not an SBOM. Of XML, only CycloneDX is read.`;
    throw new BadInput("unsupported", message);
  }
  const [described] = elementsAt(bom, "metadata", "component");
  return {
    bomFormat: "CycloneDX",
    specVersion,
    serialNumber: bom.attributes.serialNumber,
    version: bom.attributes.version,
    metadata: { timestamp: textAt(bom, "metadata", "timestamp"), component: described && componentOf(described) },
    components: elementsAt(bom, "components", "component").map(componentOf),
    dependencies: elementsAt(bom, "dependencies", "dependency").flatMap(dependenciesOf),
    vulnerabilities: elementsAt(bom, "vulnerabilities", "vulnerability").map(vulnerabilityOf),
  };
}
