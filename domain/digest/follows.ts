// Reads the parts of a digest subscription: an email address, and the CVEs, packages and products that it follows.
import { cveId } from "../claims/ids.js";
import { BadInput } from "../common/errors.js";
import { object, text } from "../common/json.js";
import { type Ecosystem, knownEcosystem } from "../matching/ecosystems/ecosystems.js";
import { purlOrNull } from "../matching/ecosystems/purl.js";
import { queryOfPurl } from "../matching/ecosystems/query.js";
import { readPasted } from "../search/pasted.js";

export const FOLLOW_KINDS = ["cve", "package", "product"] as const;

export interface Follow {
  kind: (typeof FOLLOW_KINDS)[number];
  key: string;
  ecosystem?: string;
}

export const MAX_FOLLOWS = 25;

export const followKey = ({ kind, key, ecosystem = "" }: Follow): string => `${kind} ${ecosystem} ${key}`;
export const followLabel = ({ key, ecosystem }: Follow): string =>
  ecosystem === undefined ? key : `${key} (${ecosystem})`;

const MAX_ADDRESS_LENGTH = 254;
const ADDRESS = /^[\w+'%=-]+(\.[\w+'%=-]+)*@([a-z\d]([a-z\d-]{0,61}[a-z\d])?\.)+[a-z][a-z\d-]+$/;

/** Reads one plain email address, or throws. Nothing that it accepts can start a header or name a second recipient. */
export function readAddress(value: unknown): string {
  const address = typeof value === "string" && !/[\r\n]/.test(value) ? value.trim().toLowerCase() : "";
  if (address.length <= MAX_ADDRESS_LENGTH && ADDRESS.test(address)) return address;
  throw new BadInput("malformed", "That is not an email address.");
}

export const maskedAddress = (address: string): string =>
  `${address.charAt(0)}***${address.slice(address.indexOf("@"))}`;

function isShortLine(value: unknown): value is string {
  return typeof value === "string" && value.length <= 300 && !/[\p{C}\u2028\u2029]/u.test(value) && value.trim() !== "";
}

/** Splits `vendor:product`, or a CPE, into the two names. Returns null if either is missing. */
export function splitProduct(written: string): [vendor: string, product: string] | null {
  const [vendor = "", product = ""] = written
    .replace(/^cpe:(2\.3:|\/)[aho*]:/i, "")
    .split(":")
    .map((name) => name.trim());
  return [vendor, product].some((name) => name === "" || name === "*") ? null : [vendor, product];
}

function readFollow(value: unknown, index: number): Follow {
  const invalid = (problem: string): BadInput => new BadInput("malformed", `Follow ${index + 1} ${problem}.`);
  const { kind, key, ecosystem = null } = object(value);
  if (!isShortLine(key)) throw invalid('needs a "key" of one line');
  if (kind === "cve") {
    if (ecosystem !== null) throw invalid("is a CVE, which has no ecosystem");
    const id = cveId(key);
    if (id === null) throw invalid("is not a CVE id");
    return { kind, key: id };
  }
  if (kind === "product") {
    const names = ecosystem === null ? splitProduct(key) : null;
    if (!names) throw invalid("is not a product, which is written vendor:product and has no ecosystem");
    return { kind, key: names.join(":") };
  }
  if (kind !== "package") throw invalid('needs "kind": cve, package or product');
  const known = ecosystem === null ? undefined : knownEcosystem(text(ecosystem) ?? "");
  if (ecosystem !== null && !known) throw invalid("names no ecosystem of OSV");
  const follow = followOfText(key, known);
  if (typeof follow === "string") throw invalid(follow);
  return follow;
}

/** Drops a range or a tag after a name, as in `lodash@^4`, `lodash@latest` and `django>=3.2`. */
export const withoutVersions = (name: string): string => name.replace(/(?<=\w)\s*(@|[<>]|[~!=]=)[^/]*$/, "");

function followOfPurl(written: string): Follow | string {
  const purl = purlOrNull(written);
  const query = purl && queryOfPurl(purl);
  if (!query) return "is not a valid purl";
  if ("kind" in query) return `cannot be followed: ${query.reason}`;
  return followOfName(query.names[0].name, query.ecosystem);
}

function followOfName(written: string, ecosystem: Ecosystem | undefined): Follow | string {
  const name = withoutVersions(written);
  if (/[,;]/.test(name)) return "names several things, which need a follow each";
  if (/^CVE\W*\d/i.test(name)) return "is not a CVE id";
  if (ecosystem?.validName?.test(name) === false) return `is not the full name of a package in ${ecosystem.name}`;
  return { kind: "package", key: name, ecosystem: ecosystem?.name };
}

/**
 * Returns the follow that some pasted text means, or the end of a sentence on why it could never match. A package is
 * followed in all its versions, so a version is dropped.
 */
export function followOfText(written: string, ecosystem?: Ecosystem): Follow | string {
  const pasted = readPasted(written);
  switch (pasted.kind) {
    case "cve":
      return { kind: "cve", key: pasted.id };
    case "purl":
      return followOfPurl(pasted.text);
    case "cpe": {
      const names = splitProduct(pasted.text);
      return names ? { kind: "product", key: names.join(":") } : "is a CPE without a vendor and a product";
    }
    case "package":
      return followOfName(pasted.name, ecosystem);
    case "cwe":
      return "is a kind of weakness, which cannot be followed";
    case "link":
      // Some ecosystems name their packages by the address of a repository.
      return ecosystem ? followOfName(pasted.text, ecosystem) : "is a link without the id of a CVE or an advisory";
    case "advisory":
      // A package may be called like an id, as wordnet-2020 could be. One in capitals, or a GHSA, is an advisory.
      return pasted.id.startsWith("GHSA") || written.includes(pasted.id)
        ? "is an advisory's id. Follow its CVE or its package"
        : followOfName(written.trim(), ecosystem);
    case "words":
      return followOfName(pasted.text, ecosystem);
  }
}

export function readFollows(value: unknown): Follow[] {
  if (!Array.isArray(value)) throw new BadInput("malformed", '"follows" must be a list.');
  if (value.length > MAX_FOLLOWS) throw new BadInput("malformed", `A subscription has at most ${MAX_FOLLOWS} follows.`);
  return [...new Map(value.map(readFollow).map((follow) => [followKey(follow), follow])).values()];
}
