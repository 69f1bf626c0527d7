// The order of Maven's versions (https://maven.apache.org/pom.html#version-order-specification).
import { compareText } from "../../common/lists.js";
import { compareDigits, digits, isDigits, type Scheme } from "./scheme.js";

interface Token {
  separator: string;
  numeric: boolean;
  value: string;
}

const ALIASES = new Map(Object.entries({ cr: "rc", ga: "", final: "", release: "" }));
/** The letters that stand for a qualifier, which they do only directly before a number. */
const ABBREVIATIONS = new Map(Object.entries({ a: "alpha", b: "beta", m: "milestone" }));
const KNOWN_QUALIFIERS = ["alpha", "beta", "milestone", "rc", "snapshot", "", "sp"];

interface Key {
  /** The tokens as Maven read them until 3.8.6, which is the order that advisory databases sort by. */
  tokens: Token[];
  /** The tokens as later releases of Maven read them, in which `5.0.0.RC1` is `5.0.0-RC1`. */
  modern: Token[];
}

function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  for (const [, written = "", field = ""] of `.${text.toLowerCase()}`.matchAll(/([.-])([^.-]*)/g)) {
    const runs = field.match(/\d+|\D+/g) ?? ["0"];
    runs.forEach((run, index) => {
      const numeric = isDigits(run);
      const word = (index < runs.length - 1 ? ABBREVIATIONS.get(run) : undefined) ?? ALIASES.get(run) ?? run;
      // A change between digits and letters counts as a hyphen.
      tokens.push({ separator: index === 0 ? written : "-", numeric, value: numeric ? digits(run) : word });
    });
  }
  return tokens;
}

/** Removes Maven's "null" values, 0 and the empty qualifier, from the end and from before each remaining hyphen. */
function withoutNulls(written: readonly Token[]): Token[] {
  const tokens = [...written];
  for (let at = tokens.length - 1; at > 0; at--) {
    const isNull = tokens[at]?.value === "0" || tokens[at]?.value === "";
    if (isNull && (tokens[at + 1]?.separator ?? "-") === "-") tokens.splice(at, 1);
  }
  return tokens;
}

function parse(text: string): Key {
  const tokens = withoutNulls(tokenize(text));
  const isDottedQualifier = (token: Token): boolean => !token.numeric && token.separator === ".";
  if (!tokens.some(isDottedQualifier)) return { tokens, modern: tokens };
  const hyphenated = tokens.map((token) => (isDottedQualifier(token) ? { ...token, separator: "-" } : token));
  return { tokens, modern: withoutNulls(hyphenated) };
}

function qualifierRank(value: string): number {
  return KNOWN_QUALIFIERS.includes(value) ? KNOWN_QUALIFIERS.indexOf(value) : KNOWN_QUALIFIERS.length;
}

function compareTokens(a: Token, b: Token): number {
  if (a.numeric !== b.numeric) return a.numeric ? 1 : -1;
  if (!a.numeric && a.separator !== b.separator) return a.separator === "." ? -1 : 1;
  if (!a.numeric) return qualifierRank(a.value) - qualifierRank(b.value) || compareText(a.value, b.value);
  if (a.separator !== b.separator) return a.separator === "." ? 1 : -1;
  return compareDigits(a.value, b.value);
}

function compareTokenLists(a: Token[], b: Token[]): number {
  const nullLike = (other: Token): Token => ({ ...other, value: other.numeric ? "0" : "" });
  for (let at = 0; ; at++) {
    const either = a[at] ?? b[at];
    if (!either) return 0;
    const order = compareTokens(a[at] ?? nullLike(either), b[at] ?? nullLike(either));
    if (order !== 0) return order;
  }
}

export const maven: Scheme<Key> = {
  name: "Maven",
  ordersAnyText: true,
  parse,
  isRelease: (text) => /^[\w.+~-]+$/.test(text) && /\d/.test(text) && !/\.[x+]$/.test(text),
  compare: (a, b) => compareTokenLists(a.tokens, b.tokens),
  // An advisory may write `9.0.0-M10` for the release `9.0.0.M10`, and `9.0.0.M5` must be below both.
  compareToBound: (version, bound) => compareTokenLists(version.modern, bound.modern),
};
