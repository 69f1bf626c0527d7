import { object, objects, text, type JsonObject } from "../json.js";
import { sourcePackageNamed, type Named } from "../packages/query.js";
import { checkCount, entriesOf, stated, withDistro, type Component, type Sbom } from "./component.js";

/** Trivy, Syft and cdxgen each name the source package in properties of their own. */
function sourceOf(entry: JsonObject): Named | null {
  const properties = objects(entry.properties);
  if (properties.length === 0) return null;
  const value = (pattern: RegExp): string | null =>
    stated(properties.find(({ name }) => pattern.test(text(name) ?? ""))?.value);
  const named = sourcePackageNamed(
    value(/(^|:)(SrcName|SourcePackage)$|^syft:metadata:(source|originPackage|sourceRpm)$/),
  );
  if (!named) return null;
  const [epoch, version, release] = [/(^|:)SrcEpoch$/, /(^|:)(SrcVersion|sourceVersion)$/i, /(^|:)SrcRelease$/].map(
    value,
  );
  return version
    ? { name: named.name, version: `${epoch ? `${epoch}:` : ""}${version}${release ? `-${release}` : ""}` }
    : named;
}

export function readCycloneDx(document: JsonObject, limit: number): Sbom {
  const components: Component[] = [];
  const systems: Component[] = [];
  const walk = (entries: unknown): void => {
    for (const entry of entriesOf(entries, "components").map(object)) {
      const [group, name] = [stated(entry.group), stated(entry.name)];
      const full = group && name ? `${group}/${name}` : name;
      const component = {
        purl: stated(entry.purl),
        name: full,
        version: stated(entry.version),
        ref: text(entry["bom-ref"]),
        source: sourceOf(entry),
      };
      checkCount(components.push(component), limit);
      if (entry.type === "operating-system") systems.push(component);
      walk(entry.components);
    }
  };
  // The subject is not installed software, and nor are tools or pedigree. What the subject contains is.
  const subject = object(object(document.metadata).component);
  walk(subject.components);
  walk(document.components);
  return {
    format: "CycloneDX",
    specVersion: stated(document.specVersion) ?? "unknown",
    components: withDistro(components, systems),
    subject: [{ purl: stated(subject.purl), ref: text(subject["bom-ref"]) }],
  };
}
