// Parses a user's bytes as JSON. Anything else is refused with a message that says what it seems to be.
import { BadInput, messageOf } from "../common/errors.js";
import { isObject, object, text } from "../common/json.js";
import { counted, decodeText } from "../common/text.js";

export const MAX_NESTING = 200;

const HOW_TO_MAKE = 'Send CycloneDX or SPDX, such as "syft DIR -o cyclonedx-json" writes.';

/** The kinds of file that people send by mistake, by how their text starts. */
const BINARY_FILES: [RegExp, string][] = [
  [/^(.PNG\r\n|GIF8[79]a|.{4,6}(JFIF|Exif)|RIFF.{4}WEBP)/s, "an image"],
  [/^%PDF-/, "a PDF document"],
  [/\0/, "a binary file"],
];
const OTHER_TEXTS: [RegExp, string][] = [
  ...BINARY_FILES,
  [/^<(!doctype html|html)/i, "an HTML page"],
  [/^</, "XML"],
  [/^SPDXVersion:/m, "SPDX in tag-value form"],
  [/^(spdxVersion|bomFormat):/m, "an SBOM in YAML"],
  [/^# yarn lockfile|^__metadata:|^lockfileVersion:|^\[\[package\]\]|^GEM\r?$|^\S+ v\S+ h1:/m, "a lock file"],
  [/^module \S+\r?$|^[\w.[\]-]+ ?[=>~]= ?\d/m, "a list of dependencies"],
  [/^(?!\[)[^\n,;\t]*([,;\t])[^\n]*\n[^\n]*\1/, "a table in CSV"],
];

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

/** Returns the position of the quote that closes the string which opens at `start`, or one past the text's end. */
function endOfString(json: string, start: number): number {
  let at = start + 1;
  while (at < json.length) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) break;
    at += code === BACKSLASH ? 2 : 1;
  }
  return at;
}

/** An empty object takes twenty times its text in memory. Real documents have far more text for each. */
const maxContainers = (json: string): number => 1_000_000 + Math.floor(json.length / 16);

/** Refuses JSON whose nesting, or number of objects and lists, would take too much memory to parse. */
function rejectCostlyShape(json: string): void {
  const limit = maxContainers(json);
  let containers = 0;
  let depth = 0;
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) {
      at = endOfString(json, at);
    } else if (code === CLOSE_BRACKET || code === CLOSE_BRACE) {
      depth--;
    } else if (code === OPEN_BRACKET || code === OPEN_BRACE) {
      depth++;
      if (++containers > limit)
        throw new BadInput(
          "too_large",
          `The document has more than ${counted(limit, "object")}, the limit for its size.`,
        );
      if (depth > MAX_NESTING) {
        throw new BadInput("too_large", `The document is nested more than ${MAX_NESTING} levels deep.`);
      }
    }
  }
}

function isCompressed(bytes: Uint8Array): boolean {
  const isGzip = bytes[0] === 0x1f && bytes[1] === 0x8b;
  const isZip = bytes[0] === 0x50 && bytes[1] === 0x4b && bytes[2] === 3;
  return isGzip || isZip;
}

/** Refuses a file that has the name of a lock file, and is no text at all. */
export function refuseBinary(content: string): void {
  const kind = BINARY_FILES.find(([pattern]) => pattern.test(content.slice(0, 4096)))?.[1];
  if (kind) throw new BadInput("unsupported", `This is ${kind}. Send the file as its package manager wrote it.`);
}

/** Says where a text stops being JSON. */
function describeFault(json: string, error: unknown): string {
  if (!/^[[{]/.test(json)) return "it is plain text";
  if (!/[\]}]$/.test(json)) return "it is cut short, or has other text after its end";
  const position = /position (\d+)/.exec(messageOf(error))?.[1];
  if (position === undefined) return "it has a mistake, or is cut short";
  return `it has a mistake, or is cut short, on line ${json.slice(0, Number(position)).split("\n").length}`;
}

/** Reads JSON in UTF-8 or UTF-16. `advice` says what to send instead of another format. */
export function parseDocument(bytes: Uint8Array, advice = HOW_TO_MAKE): unknown {
  if (isCompressed(bytes)) {
    throw new BadInput("unsupported", "This is a compressed file. Unpack it first.");
  }
  const json = decodeText(bytes).trim();
  if (json === "") throw new BadInput("malformed", `The document is empty. ${advice}`);
  const other = json.startsWith("{") ? undefined : OTHER_TEXTS.find(([pattern]) => pattern.test(json.slice(0, 4096)));
  if (other) throw new BadInput("unsupported", `This is ${other[1]}, which is not supported. ${advice}`);
  rejectCostlyShape(json);
  try {
    return JSON.parse(json);
  } catch (error) {
    throw new BadInput("malformed", `The document is not valid JSON: ${describeFault(json, error)}. ${advice}`);
  }
}

/** Takes a document out of an in-toto statement, and that out of its signed envelope. Signatures are not checked. */
export function unwrap(document: unknown): unknown {
  const envelope = object(object(document).dsseEnvelope ?? document);
  const payload = text(envelope.payloadType) && text(envelope.payload);
  const statement = payload ? parseDocument(Buffer.from(payload, "base64")) : document;
  if (!isObject(statement) || !("predicate" in statement)) return statement;
  // Older releases of cosign add a level, and some tools give the document as text.
  const predicate = object(statement.predicate).Data ?? statement.predicate;
  return typeof predicate === "string" ? parseDocument(Buffer.from(predicate)) : predicate;
}

/** Says what a JSON document that is not an SBOM seems to be, by its top-level fields. */
function describeOtherJson(document: unknown): string {
  const has = (...fields: string[]): boolean => fields.every((field) => field in object(document));
  if (has("lockfileVersion") || has("_meta", "default") || has("content-hash") || has("nodes", "root") || has("pins")) {
    return "a lock file";
  }
  if (has("artifacts", "descriptor") || has("SchemaVersion", "ArtifactName")) return "a scanner's own JSON report";
  if (has("statements")) return "a VEX document";
  if (has("dependencies") || has("require")) return "a package manifest";
  return "JSON without bomFormat, spdxVersion or an SPDX @context";
}

/** Returns the error for a JSON document that is not an SBOM. */
export function notAnSbom(document: unknown): BadInput {
  return new BadInput("unsupported", `This is ${describeOtherJson(document)}, not an SBOM. ${HOW_TO_MAKE}`);
}
