// Reads versions that a CVE record gives in words or signs.
import { exactly, holds, type Span } from "./spans.js";

const VERSION = String.raw`v?(\d(?:[\w.+-]{0,60}[\w*])?(?:\.\*)?)`;
const BELOW = "<|before|prior to|earlier than|older than|below|less than|fixed in|patched in";
const UP_TO = "<=|=<|≤|(?:up )?to and including|up to|through|thru|until|to";
const FROM = ">=|=>|≥|from|since|starting (?:from|with|in)";
/** Up to two words may stand between a sign and its version, as in "before Widget version 2" or "before egs-1.09". */
const NAME = String.raw`(?:(?!(?:and|or|to|before|including) )[a-z]{1,30}[ -]){0,2}`;
const TERM = new RegExp(
  String.raw`(?:(?:(?<![a-z])(?:(${UP_TO})|(${BELOW})|(${FROM})|(>|after))|(=)) ?${NAME})?(?<![\w.])${VERSION}(?: \(?(?:and|or) (?:all )?(?:(earlier|prior(?! to)|below|before(?! \d)|older|lower|previous)|(later|newer|above|higher|after(?! \d))))?`,
  "gi",
);
/** Words that turn the meaning round, or that make a number something other than a version. */
const MISLEADING =
  /\b(not|except|excluding|unaffected|commit|build|update|s[pr] ?\d+|hf ?\d+|hotfix|patch level)\b|!=|[~^]\s?\d/i;
const MONTH_AND_YEAR = /\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[ -]20\d\d\b/i;
/** Two versions around a hyphen are a range if they have the same shape, which a version and its build number have not. */
const HYPHENATED = /(?<![\w.-])v?(\d+(?:\.[\dx]+)+[a-z]?)-v?(\d+(?:\.[\dx]+)+[a-z]?)(?![\w-]|\.\w)/gi;
const MAX_TEXT = 2000;

/** For `2.4.*` or `2.4.x`, the first version after that series: 2.5. */
export function afterSeries(version: string): string | undefined {
  const [, head, last] = /^v?((?:\d+\.)*)(\d{1,9})\.?[*x]$/i.exec(version) ?? [];
  return last === undefined ? undefined : `${head ?? ""}${Number(last) + 1}`;
}

/** For `2.4.*`, the first version of that series: 2.4. */
export const startOf = (version: string): string => version.replace(/\.?[*x]$/i, "");

export function upTo(version: string, included: boolean): Span {
  const next = afterSeries(version);
  if (next !== undefined) return { to: next, endsWithSeries: true };
  return included ? { to: version, toIncluded: true } : { to: version };
}

/** One version, or one series. */
export function single(version: string): Span {
  return afterSeries(version) === undefined ? exactly(version) : { from: startOf(version), ...upTo(version, false) };
}

/** In "Fixed in 16.6.2, 14.17.5" every version ends a range. A remark such as "(Affected 1.1.1-1.1.1i)" gives the start. */
function spansBelowFixes(prose: string): Span[] | null {
  const [fixes = [], affected = []] = prose
    .split(/\baffected\b/i)
    .map((part) => [...part.matchAll(TERM)].map((term) => term[6] ?? ""));
  const from = fixes.length === 1 ? affected[0] : undefined;
  return fixes.length > 0 ? fixes.map((fix) => ({ from, ...upTo(fix, false) })) : null;
}

/** Reads `>= 2.40.0, < 2.40.2`, `1.2.x before 1.2.5`, `3.1 and earlier` or `1.0, 1.1`. Null when it cannot be read. */
export function spansInText(written: string): Span[] | null {
  const prose = written
    .slice(0, MAX_TEXT)
    .replace(/\s+/g, " ")
    .replaceAll(" & ", " and ")
    .replace(HYPHENATED, (both, from: string, to: string) =>
      from.split(".").length === to.split(".").length ? `${from} to ${to}` : both,
    )
    .replace(/(\d) [-–] (?=v?\d)/g, "$1 to ")
    .replace(/([<>=≤≥])(?=v?\d)/g, "$1 ");
  if (MISLEADING.test(prose) || MONTH_AND_YEAR.test(prose)) return null;
  if (/^(fixed|patched)\b/i.test(prose.trim())) return spansBelowFixes(prose);

  const terms = [...prose.matchAll(TERM)];
  const spans: Span[] = [];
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
      // In ">= 3.0.0, 3.5.0" a sign has been lost, and which one cannot be told.
      if (!isOpenEnded && !equal && start && start.to === undefined && holds(start, version)) return null;
      const span: Span = isOpenEnded
        ? { from: startOf(version), fromExcluded: above ? true : undefined }
        : single(version);
      spans.push(span);
      start = equal ? undefined : span;
    }
  }
  return spans.length > 0 ? spans : null;
}

/** The sentences of a record's advice that name versions to upgrade to, each with those versions. */
export function upgradesInText(advice: string): { sentence: string; versions: string[] }[] {
  const sentences = advice
    .slice(0, 10 * MAX_TEXT)
    .replace(/https?:\S+/g, "")
    .split(/\n|(?<=[a-z)])\. |(?=\bPlease )/);
  return sentences.flatMap((sentence) => {
    const named = /\b(?:(?:upgrad|updat)\w*\b.{0,120}?\bto|(?:fixed|patched|resolved|addressed) in)\b(.*)/i.exec(
      sentence,
    )?.[1];
    const versions = named?.match(/(?<![\w.-])v?\d+(?:\.\d+)+(?:-?[a-z]{1,2}\d+)?(?!\.?[\w*])/gi) ?? [];
    return versions.length > 0 ? [{ sentence, versions: versions.map((version) => version.replace(/^v/i, "")) }] : [];
  });
}
