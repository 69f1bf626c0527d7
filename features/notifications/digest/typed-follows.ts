// Reads the follows that a person has typed, and says what each matches today.
import { BadInput, NotLoaded } from "../../../domain/common/errors.js";
import { counted, shorten } from "../../../domain/common/text.js";
import {
  type Follow,
  followKey,
  followOfText,
  MAX_FOLLOWS,
  splitProduct,
  withoutVersions,
} from "../../../domain/digest/follows.js";
import {
  type Ecosystem,
  knownEcosystem,
  shortName,
  splitEcosystem,
} from "../../../domain/matching/ecosystems/ecosystems.js";
import { readPasted } from "../../../domain/search/pasted.js";
import { cvesOfProduct, keysOfWrittenProduct } from "../../cves/products.js";
import { findCve } from "../../cves/lookup.js";
import { parseDetails } from "../../cves/stored/document.js";
import { findAdvisory, knownUnder } from "../../packages/advisories.js";
import { packagesMeant } from "../../packages/by-release.js";
import { lookUpPackage } from "../../packages/lookup.js";
import { firstFew } from "../../scans/reports/packages.js";
import { cvesOfAdvisory } from "../../search/documents.js";
import { matchingPackages } from "../../search/packages.js";
import type { ReadContext } from "../../status/coverage.js";

/** Some follows, or the end of a sentence on why a text means none. */
type Understood = Follow[] | string;

const MAX_LINE = 300;

/** Returns what a look-up gives, or null if the store cannot answer it. */
function unlessRefused<T>(lookUp: () => T): T | null {
  try {
    return lookUp();
  } catch (error) {
    if (error instanceof NotLoaded || error instanceof BadInput) return null;
    throw error;
  }
}

/** An advisory is followed by its CVE. Returns null if no stored advisory has the id. */
function followsOfAdvisory({ generation }: ReadContext, id: string): Understood | null {
  const advisory = findAdvisory(generation, id)?.advisory ?? knownUnder(generation, id)[0];
  if (!advisory) return null;
  const cves = cvesOfAdvisory(advisory);
  if (cves.length === 0) return "is an advisory without a CVE. Follow its package";
  return cves.map((key) => ({ kind: "cve", key }));
}

/** Returns the one package that a short name such as `log4j-core` stands for, or null if it is a full name itself. */
function followsOfShortName(context: ReadContext, name: string, ecosystem: Ecosystem | undefined): Understood | null {
  const meant = unlessRefused(() => packagesMeant(context, { name, ecosystem: ecosystem?.name })) ?? [];
  const [first] = meant.filter((one) => one.hits.length > 0 && /[:/]/.test(one.name) && !/[:/]/.test(name));
  if (!first) return null;
  const candidates = matchingPackages(context, name).filter((one) =>
    shortName(one.name).startsWith(name.toLowerCase()),
  );
  if (candidates.length <= 1) return [{ kind: "package", key: first.name, ecosystem: first.ecosystem }];
  const lines = candidates.map((one) => `${one.name} ${one.ecosystems[0] ?? ""}`);
  return `may mean several packages. Give one with its ecosystem: ${firstFew(lines, 8)}`;
}

/** `vendor:product` is written like a Maven package, and is a product if only CVEs know it. */
function followsOfProduct(context: ReadContext, name: string): Understood | null {
  if (!/^[^:]+:[^:]+$/.test(name) || !splitProduct(name)) return null;
  const isPackage = unlessRefused(() => lookUpPackage(context, { name }))?.some(({ hits }) => hits.length > 0);
  const isProduct = cvesOfProduct(context.generation, keysOfWrittenProduct(name)).length > 0;
  return isProduct && !isPackage ? [{ kind: "product", key: name }] : null;
}

/** Splits `lodash npm` into its name and its ecosystem, whose name may have spaces and a release. */
function splitOffEcosystem(text: string): { rest: string; ecosystem?: Ecosystem } {
  const words = text.split(/\s+/);
  for (let start = 1; start < words.length; start++) {
    const ecosystem = knownEcosystem(splitEcosystem(words.slice(start).join(" ")).ecosystem.name);
    if (ecosystem) return { rest: words.slice(0, start).join(" "), ecosystem };
  }
  return { rest: text };
}

function understand(context: ReadContext, text: string): Understood {
  if (text.length > MAX_LINE) return `is longer than ${MAX_LINE} characters`;
  const product = /^product\s+(.*)$/i.exec(text)?.[1];
  if (product !== undefined) {
    const names = splitProduct(product);
    return names ? [{ kind: "product", key: names.join(":") }] : "is not a product, which is written vendor:product";
  }
  const { rest, ecosystem } = splitOffEcosystem(text);
  const pasted = readPasted(rest);
  if (pasted.kind === "words" && /\s/.test(rest)) return "is not a CVE, or one package with an ecosystem such as npm";
  const name = pasted.kind === "package" ? pasted.name : withoutVersions(rest);
  const isName = pasted.kind === "package" || pasted.kind === "words";
  const fromStore =
    (pasted.kind === "advisory" ? followsOfAdvisory(context, pasted.id) : null) ??
    (isName ? followsOfShortName(context, name, ecosystem) : null) ??
    (isName && !ecosystem ? followsOfProduct(context, name) : null);
  if (fromStore !== null) return fromStore;
  const follow = followOfText(rest, ecosystem);
  return typeof follow === "string" ? follow : [follow];
}

/** Reads a list with a follow on each line, or several with commas between them. Each problem names its line. */
export function readTypedFollows(context: ReadContext, typed: string): { follows: Follow[]; problems: string[] } {
  const entries = typed.split(/\r\n?|\n/).flatMap((line, at) => {
    // A vendor's name may hold a comma.
    const texts = /^\s*product\s/i.test(line) ? [line] : line.split(/[,;]/);
    return texts.map((text) => ({ line: at + 1, text: text.trim() })).filter(({ text }) => text !== "");
  });
  const tooMany = { follows: [], problems: [`A digest follows at most ${MAX_FOLLOWS} things.`] };
  if (entries.length > 4 * MAX_FOLLOWS) return tooMany;
  const follows = new Map<string, Follow>();
  const problems: string[] = [];
  for (const { line, text } of entries) {
    const understood = understand(context, text);
    if (typeof understood === "string") problems.push(`Line ${line}: “${shorten(text, 80)}” ${understood}.`);
    else for (const follow of understood) follows.set(followKey(follow), follow);
  }
  return follows.size > MAX_FOLLOWS ? tooMany : { follows: [...follows.values()], problems };
}

function matchOfCve(context: ReadContext, id: string): string {
  const document = findCve(context, id)?.document;
  if (!document) return "No record has this id yet. Check it, unless it is new.";
  const { severity, title, description } = parseDetails(document).canonical;
  return `${severity === "unknown" ? "Unrated" : `Rated ${severity}`}: ${shorten(title ?? description ?? "", 100)}`;
}

function matchOfPackage(context: ReadContext, { key: name, ecosystem }: Follow): string {
  const counts = lookUpPackage(context, { name, ecosystem })
    .filter(({ hits }) => hits.length > 0)
    .map((result) => `${result.hits.length.toLocaleString("en-US")} in ${result.ecosystem}`);
  if (counts.length === 0)
    return "No advisory names it yet. It must be a package's full name, or for a distribution its source package. Follow a nickname by its CVE.";
  return `Advisories, for any version: ${counts.join(", ")}.`;
}

function matchOfProduct({ generation }: ReadContext, product: string): string {
  const { length } = cvesOfProduct(generation, keysOfWrittenProduct(product));
  return length > 0 ? `Named by ${counted(length, "CVE")}.` : "No CVE names it yet. Check the spelling against a CPE.";
}

/** Says in a sentence what a follow matches in the store today. */
export function describeMatch(context: ReadContext, follow: Follow): string {
  const described = unlessRefused(() => {
    if (follow.kind === "package") return matchOfPackage(context, follow);
    return follow.kind === "cve" ? matchOfCve(context, follow.key) : matchOfProduct(context, follow.key);
  });
  return described ?? "It cannot be checked, because this server has not loaded the data for it.";
}
