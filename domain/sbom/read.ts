import { BadInput, messageOf } from "../common/errors.js";
import { type JsonObject, object, texts } from "../common/json.js";
import { shorten } from "../common/text.js";
import { parsePurl } from "../matching/ecosystems/purl.js";
import { keyword, type Sbom } from "./component.js";
import { readCycloneDx } from "./cyclonedx.js";
import { notAnSbom, unwrap } from "./document.js";
import { readSpdx2, readSpdx3 } from "./spdx.js";

export const FORMATS = { CycloneDX: ["1.2", "1.3", "1.4", "1.5", "1.6", "1.7"], SPDX: ["2.2", "2.3", "3.0"] };

function readByFormat(document: JsonObject, maxComponents: number): Sbom {
  if (keyword(document.bomFormat) === "cyclonedx") return readCycloneDx(document, maxComponents);
  if (document.spdxVersion !== undefined) return readSpdx2(document, maxComponents);
  const spdx3 = /spdx\.org\/rdf\/(3\.[\d.]*\d)/.exec(texts([document["@context"]].flat()).join())?.[1];
  if (spdx3 !== undefined) return readSpdx3(document, spdx3, maxComponents);
  throw notAnSbom(document);
}

/** Reads parsed JSON as an SBOM, also from inside an attestation. Throws `BadInput` unless it is one of `FORMATS`. */
export function readSbom(wrapped: unknown, maxComponents: number): Sbom {
  // GitHub's export puts the document under `sbom`.
  const document = object(unwrap(object(wrapped).sbom ?? wrapped));
  const sbom = readByFormat(document, maxComponents);
  // Another version may keep its components elsewhere, and would scan as empty.
  const { format, specVersion } = sbom;
  if (FORMATS[format].includes(specVersion.split(".", 2).join("."))) return sbom;
  throw new BadInput(
    "unsupported",
    `${format} version ${shorten(specVersion, 20)} is not supported. Send one of ${FORMATS[format].join(", ")}.`,
  );
}

/** Tells whether an SBOM gives a purl for something that it describes. */
export function hasNamedSubject({ subject }: Sbom): boolean {
  return subject.some(({ purl }) => purl !== null);
}

/** Throws unless what a user gave as the subject is a purl. */
export function checkSubject(purl: string): void {
  try {
    parsePurl(purl);
  } catch (error) {
    throw new BadInput("malformed", `The subject must be a purl, but ${messageOf(error)}.`);
  }
}

/** Names the subject of an SBOM that gives it no purl, so that VEX statements about that product can apply. */
export function withSubject(sbom: Sbom, purl: string | null): Sbom {
  if (purl === null) return sbom;
  checkSubject(purl);
  return hasNamedSubject(sbom)
    ? sbom
    : { ...sbom, subject: [...sbom.subject, { purl, ref: null, notPackage: "subject" }] };
}
