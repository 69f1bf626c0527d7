import { BadInput } from "../../common/errors.js";
import { object } from "../../common/json.js";
import { unwrap } from "../../sbom/document.js";
import { readCycloneDxVex } from "./cyclonedx.js";
import { readOpenVex } from "./openvex.js";
import type { VexStatement } from "./statement.js";
import { isCsaf } from "../../csaf/document.js";
import { readCsafVex } from "./csaf.js";

/** Returns the statements in a CycloneDX SBOM itself. An SBOM of another format has none. */
export function embeddedVex(sbom: unknown): VexStatement[] {
  const document = object(unwrap(object(sbom).sbom ?? sbom));
  return document.bomFormat === undefined ? [] : readCycloneDxVex(document, "embedded");
}

/** Reads the statements in one VEX document, or in a list of them. */
export function readVex(documents: unknown): VexStatement[] {
  return [documents ?? []].flat().flatMap((wrapped: unknown) => {
    const document = object(unwrap(wrapped));
    if (Array.isArray(document.statements)) return readOpenVex(document);
    if (document.bomFormat !== undefined) return readCycloneDxVex(document, "separate");
    if (isCsaf(document)) return readCsafVex(document);
    throw new BadInput("unsupported", "The VEX document is neither OpenVEX nor CycloneDX nor CSAF, in JSON.");
  });
}
