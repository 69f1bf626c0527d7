// Rewrites an SPDX document in tag-value form as the JSON that it stands for, as far as a scan reads it.
import { BadInput } from "../../../../domain/common/errors.js";
import type { JsonObject } from "../../../../domain/common/json.js";

const DOCUMENT_FIELDS = new Map([
  ["spdxversion", "spdxVersion"],
  ["documentnamespace", "documentNamespace"],
]);
const PACKAGE_FIELDS = new Map([
  ["spdxid", "SPDXID"],
  ["packageversion", "versionInfo"],
  ["packagesourceinfo", "sourceInfo"],
  ["primarypackagepurpose", "primaryPackagePurpose"],
]);
/** These start an element that is no package, and that has an id of its own. */
const OTHER_ELEMENTS = ["filename", "snippetspdxid", "licenseid"];

/** Returns each tag, in lower case, with its value. A value between `<text>` and `</text>` may have several lines. */
function* tagsIn(text: string): Generator<[tag: string, value: string]> {
  const tagLine = /^[ \t]*(\w+):[ \t]*(.*)$/gm;
  for (let found = tagLine.exec(text); found; found = tagLine.exec(text)) {
    const [line, tag = "", value = ""] = found;
    if (!value.startsWith("<text>")) {
      yield [tag.toLowerCase(), value.trim()];
      continue;
    }
    const start = found.index + line.length - value.length + "<text>".length;
    const end = text.indexOf("</text>", start);
    if (end < 0) throw new BadInput("malformed", `The document is cut short: a <text> of ${tag} has no end.`);
    yield [tag.toLowerCase(), text.slice(start, end).trim()];
    tagLine.lastIndex = end;
  }
}

export function spdxOfTagValue(text: string): JsonObject {
  const document: JsonObject = {};
  const packages: (JsonObject & { externalRefs: JsonObject[] })[] = [];
  const relationships: JsonObject[] = [];
  let current: (typeof packages)[number] | undefined;
  for (const [tag, value] of tagsIn(text)) {
    const documentField = DOCUMENT_FIELDS.get(tag);
    const packageField = PACKAGE_FIELDS.get(tag);
    if (tag === "packagename") {
      current = { name: value, externalRefs: [] };
      packages.push(current);
    } else if (OTHER_ELEMENTS.includes(tag)) {
      current = undefined;
    } else if (tag === "relationship") {
      const [spdxElementId, relationshipType, relatedSpdxElement] = value.split(/\s+/);
      relationships.push({ spdxElementId, relationshipType, relatedSpdxElement });
    } else if (tag === "externalref") {
      const [, referenceType, referenceLocator] = value.split(/\s+/);
      current?.externalRefs.push({ referenceType, referenceLocator });
    } else if (documentField) {
      document[documentField] = value;
    } else if (packageField && current) {
      current[packageField] = value;
    }
  }
  return { ...document, packages, relationships };
}
