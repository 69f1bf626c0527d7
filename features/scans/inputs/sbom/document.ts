// Parses an SBOM in any of its forms: JSON, CycloneDX XML or SPDX tag-value, each plain or in gzip.
import { gunzipSync } from "node:zlib";
import { BadInput, codeOf, messageOf } from "../../../../domain/common/errors.js";
import { decodeText } from "../../../../domain/common/text.js";
import { TooMuchWork } from "../../../../domain/common/work.js";
import { parseDocument } from "../../../../domain/sbom/document.js";
import { asText } from "../file-set.js";
import { cycloneDxOfXml } from "./cyclonedx-xml.js";
import { spdxOfTagValue } from "./spdx-tag-value.js";

/** Matches the usual names of an SBOM, in lower case. */
export const SBOM_PATH =
  /((^|[/._-])s?bom([._-][^/]*)?\.(json|xml)|\.(cdx|cyclonedx)\.(json|xml)|\.spdx(\.json)?)(\.gz)?$/;

const START_BYTES = 16_384;

export const isGzip = (bytes: Uint8Array): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b;

/** Unpacks gzip, and returns any other bytes as they are. */
export function unpacked(bytes: Uint8Array, maxBytes: number): Uint8Array {
  if (!isGzip(bytes)) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: Math.max(1, maxBytes) });
  } catch (error) {
    if (codeOf(error) === "ERR_BUFFER_TOO_LARGE")
      throw new TooMuchWork(`The gzip file unpacks to more than ${Math.ceil(maxBytes / 2 ** 20)} MiB.`);
    throw new BadInput("malformed", `The gzip file is damaged, or is cut short (${messageOf(error)}).`);
  }
}

export function startOf(bytes: Uint8Array): string {
  return decodeText(bytes.subarray(0, START_BYTES)).trimStart();
}

/** Returns a document as the JSON that it is, or stands for. */
export function parseSbomDocument(packed: Uint8Array, maxBytes: number): unknown {
  const bytes = unpacked(packed, maxBytes);
  const start = startOf(bytes);
  const text = (): string => asText({ path: "", bytes }).text;
  if (start.startsWith("<") && !/^<(!doctype html|html)/i.test(start)) return cycloneDxOfXml(text().trimStart());
  if (!start.startsWith("{") && /^SPDXVersion:/m.test(start)) return spdxOfTagValue(text());
  return parseDocument(bytes);
}
