// Reads the versions that a CVE record gives as free text, in words or with comparison operators.
import { exactly, contains, type Span } from "./spans.js";

const VERSION = String.raw`v?(\d(?:[\w.+-]{0,60}[\w*])?(?:\.\*)?)`;
const BELOW = "<|before|prior to|earlier than|older than|below|less than|fixed in|patched in";
const UP_TO = "<=|=<|≤|(?:up )?to and including|up to|through|thru|until|to";
const FROM = ">=|=>|≥|from|since|starting (?:from|with|in)";
/**
 * Up to two words may stand between an operator and its version, as in "before Widget version 2" or "before egs-1.09".
 */
const NAME = String.raw`(?:(?!(?:and|or|to|before|including) )[a-z]{1,30}[ -]){0,2}`;
/**
 * Matches one version, with the operator before it and words such as "and earlier" after it. The sixth group is the
 * version.
 */
const TERM = new RegExp(
  String.raw`(?:(?:(?<![a-z])(?:(${UP_TO})|(${BELOW})|(${FROM})|(>|after))|(=)) ?${NAME})?(?<![\w.])${VERSION}(?: \(?(?:and|or) (?:all )?(?:(earlier|prior(?! to)|below|before(?! \d)|older|lower|previous)|(later|newer|above|higher|after(?! \d))))?`,
  "gi",
);
/** Matches words that reverse the meaning, or that make a number something other than a version. */
const MISLEADING =
  /\b(not|except|excluding|unaffected|commit|build|update|s[pr] ?\d+|hf ?\d+|hotfix|patch level)\b|!=|[~^]\s?\d/i;
const MONTH_AND_YEAR = /\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[ -]20\d\d\b/i;
/**
 * Matches two versions around a hyphen. They are a range if they have equally many parts, which a version and its build
 * number do not.
 */
const HYPHENATED = /(?<![\w.-])v?(\d+(?:\.[\dx]+)+[a-z]?)-v?(\d+(?:\.[\dx]+)+[a-z]?)(?![\w-]|\.\w)/gi;
/** Matches "upgrade to", "fixed in" and the like, and captures the rest of the sentence. */
const UPGRADE_ADVICE = /\b(?:(?:upgrad|updat)\w*\b.{0,120}?\bto|(?:fixed|patched|resolved|addressed) in)\b(.*)/i;
const MAX_TEXT = 2000;

/** Returns the first version after a series, such as 2.5 for `2.4.*` or `2.4.x`, and undefined for a plain version. */
export function afterSeries(version: string): string | undefined {
  const [, head, last] = /^v?((?:\d+\.)*)(\d{1,9})\.?[*x]$/i.exec(version) ?? [];
  return last === undefined ? undefined : `${head ?? ""}${Number(last) + 1}`;
}

/** Returns the first version of a series, such as 2.4 for `2.4.*`. A plain version stays as it is. */
export const startOf = (version: string): string => version.replace(/\.?[*x]$/i, "");

export function upTo(version: string, included: boolean): Span {
  const next = afterSeries(version);
  if (next !== undefined) return { to: next, endsWithSeries: true };
  return included ? { to: version, toIncluded: true } : { to: version };
}

/** Returns the span of one version, or of one series. */
export function single(version: string): Span {
  return afterSeries(version) === undefined ? exactly(version) : { from: startOf(version), ...upTo(version, false) };
}

/**
 * Reads text such as "Fixed in 16.6.2, 14.17.5", in which every version ends a range. After a single fix, a remark such
 * as "(Affected 1.1.1-1.1.1i)" gives the start.
 */
function spansBelowFixes(prose: string): Span[] | null {
  const [fixes = [], affected = []] = prose
    .split(/\baffected\b/i)
    .map((part) => [...part.matchAll(TERM)].map((term) => term[6] ?? ""));
  const from = fixes.length === 1 ? affected[0] : undefined;
  return fixes.length > 0 ? fixes.map((fix) => ({ from, ...upTo(fix, false) })) : null;
}

/** Rewrites text so that `TERM` can read it: hyphenated ranges get the word "to", and operators a space. */
function normalise(text: string): string {
  return text
    .slice(0, MAX_TEXT)
    .replace(/\s+/g, " ")
    .replaceAll(" & ", " and ")
    .replace(HYPHENATED, (both, from: string, to: string) =>
      from.split(".").length === to.split(".").length ? `${from} to ${to}` : both,
    )
    .replace(/(\d) [-–] (?=v?\d)/g, "$1 to ")
    .replace(/([<>=≤≥])(?=v?\d)/g, "$1 ");
}

/** Reads `>= 2.40.0, < 2.40.2`, `1.2.x before 1.2.5`, `3.1 and earlier` or `1.0, 1.1`. Returns null if it cannot. */
export function spansInText(written: string): Span[] | null {
  const prose = normalise(written);
  if (MISLEADING.test(prose) || MONTH_AND_YEAR.test(prose)) return null;
  return /^(fixed|patched)\b/i.test(prose.trim()) ? spansBelowFixes(prose) : spansFromTerms(prose);
}

/** Reads the versions from left to right. An upper bound closes the span before it, and any other starts a span. */
function spansFromTerms(prose: string): Span[] | null {
  const terms = [...prose.matchAll(TERM)];
  const spans: Span[] = [];
  // The last span, as long as an upper bound may still close it.
  let start: Span | undefined;
  let readTo = 0;
  for (const term of terms) {
    const [whole, atMost, below, atLeast, above, equal, version = "", earlier, later] = term;
    const isSeparated = /[,;]|\b(or|and)\b/.test(prose.slice(readTo, term.index));
    readTo = term.index + whole.length;
    if (atMost ?? below ?? earlier) {
      // A bare version starts a range only when nothing stands between the two.
      const opened = start && (start.to === undefined || !isSeparated) ? spans.pop() : undefined;
      spans.push({ from: opened?.from, fromExcluded: opened?.fromExcluded, ...upTo(version, below === undefined) });
      start = undefined;
    } else {
      const isOpenEnded = (atLeast ?? above ?? later) !== undefined;
      // In ">= 3.0.0, 3.5.0" an operator has been lost, and which one cannot be told.
      if (!isOpenEnded && !equal && start && start.to === undefined && contains(start, version)) return null;
      const span: Span = isOpenEnded
        ? { from: startOf(version), fromExcluded: above ? true : undefined }
        : single(version);
      spans.push(span);
      start = equal ? undefined : span;
    }
  }
  return spans.length > 0 ? spans : null;
}

/** Returns the sentences of a record's advice that name versions to upgrade to, each with those versions. */
export function upgradesInText(advice: string): { sentence: string; versions: string[] }[] {
  const sentences = advice
    .slice(0, 10 * MAX_TEXT)
    .replace(/https?:\S+/g, "")
    .split(/\n|(?<=[a-z)])\. |(?=\bPlease )/);
  return sentences.flatMap((sentence) => {
    const named = UPGRADE_ADVICE.exec(sentence)?.[1];
    const versions = named?.match(/(?<![\w.-])v?\d+(?:\.\d+)+(?:-?[a-z]{1,2}\d+)?(?!\.?[\w*])/gi) ?? [];
    return versions.length > 0 ? [{ sentence, versions: versions.map((version) => version.replace(/^v/i, "")) }] : [];
  });
}
