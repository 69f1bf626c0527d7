// The version statements of a CVE record, in all their forms, as spans of versions.
import type { Product, ProductVersion } from "../claims.js";
import { compareUpstream, isUpstreamVersion } from "../versions/upstream.js";

export interface Span {
  status: string;
  /** A missing end is open. */
  from?: string;
  fromExcluded?: true;
  to?: string;
  toIncluded?: true;
  /** A single version. */
  exact?: true;
  /** Set when the statement cannot be ordered. */
  unreadable?: "commits" | "text";
}

type Ends = Omit<Span, "status">;

const VERSION = String.raw`v?(\d(?:[\w.+-]{0,60}[\w*])?(?:\.\*)?)`;
const NOTHING = /^(|0|\*|-|n\/a|none|unspecified|unknown|all|all versions|any)$/i;
const BELOW = "<|before|prior to|earlier than|older than|below|less than|fixed in|patched in";
const UP_TO = "<=|=<|≤|up to and including|up to|through|thru|until|to";
const FROM = ">=|=>|≥|from|since|starting (?:from|with|in)";
const TERM = new RegExp(
  String.raw`(?:(${UP_TO})|(${BELOW})|(${FROM})|(>|after)|(=))? ?(?:versions? )?(?<![\w.])${VERSION}(?: \(?(?:and|or) (?:all )?(?:(earlier|prior(?! to)|below|before(?! \d)|older|lower|previous)|(later|newer|above|higher)))?`,
  "gi",
);

export function isPlaceholder(value: string | null | undefined): boolean {
  return NOTHING.test(value?.trim() ?? "");
}

/** `2.4.*` and `2.4.x` stand for everything below 2.5. */
function afterSeries(version: string): string | undefined {
  const [, head, last] = /^v?((?:\d+\.)*)(\d{1,9})\.?[*x]$/i.exec(version) ?? [];
  return last === undefined ? undefined : `${head ?? ""}${Number(last) + 1}`;
}

function upTo(version: string, included: boolean): Ends {
  const series = afterSeries(version);
  return series === undefined && included ? { to: version, toIncluded: true } : { to: series ?? version };
}

const startOf = (version: string): string => version.replace(/\.?[*x]$/i, "");

function single(version: string): Ends {
  const series = afterSeries(version);
  return series === undefined
    ? { from: version, to: version, toIncluded: true, exact: true }
    : { from: startOf(version), to: series };
}

/** Constraints in words or signs: `>= 2.40.0, < 2.40.2`, `1.2.x before 1.2.5`, `3.1 and earlier`, `1.0, 1.1`. */
function readText(written: string): Ends[] {
  const prose = written
    .slice(0, 2000)
    .replace(/\s+/g, " ")
    .replace(/(\d) [-–] (?=v?\d)/g, "$1 to ")
    .replace(/([<>=≤≥])(?=v?\d)/g, "$1 ");
  // Words that turn the meaning round, or that make a number something other than a version.
  if (/\b(not|except|excluding|unaffected|commit|build|update|sp\d|patch level)\b|!=|[~^]\s?\d/i.test(prose))
    return [{ unreadable: "text" }];
  const found: Ends[] = [];
  let open: Ends | undefined;
  let read = 0;
  for (const term of prose.matchAll(TERM)) {
    const [whole, atMost, below, atLeast, above, equal, version = "", earlier, later] = term;
    const separated = /[,;]|\b(or|and)\b/.test(prose.slice(read, term.index));
    read = term.index + whole.length;
    if (atMost ?? below ?? earlier) {
      // A bare version starts a range only when nothing stands between the two.
      const start = open && (open.to === undefined || !separated) ? found.pop() : undefined;
      found.push({ from: start?.from, fromExcluded: start?.fromExcluded, ...upTo(version, below === undefined) });
      open = undefined;
    } else {
      const ends: Ends =
        (atLeast ?? above ?? later)
          ? { from: startOf(version), fromExcluded: above ? true : undefined }
          : single(version);
      found.push(ends);
      open = equal ? undefined : ends;
    }
  }
  return found.length > 0 ? found : [{ unreadable: "text" }];
}

function readEntry({ version, lessThan, lessThanOrEqual, versionType }: ProductVersion): Ends[] {
  const [start, end] = [version?.trim() ?? "", (lessThan ?? lessThanOrEqual)?.trim()];
  if (versionType?.toLowerCase() === "git" || (/^[\da-f]{12,40}$/i.test(end ?? start) && /[a-f]/i.test(end ?? start)))
    return [{ unreadable: "commits" }];
  if (end === undefined) {
    if (/^(\*|all|all versions|any)$/i.test(start)) return [{}];
    return isPlaceholder(start)
      ? []
      : isUpstreamVersion(start) && !afterSeries(start)
        ? [single(start)]
        : readText(start);
  }
  // Some CNAs repeat the fixed version as the start.
  const from =
    isPlaceholder(start) || (start === end && lessThan !== undefined) || !/\d/.test(start) ? undefined : startOf(start);
  const endless = isPlaceholder(end) || (end.endsWith("*") && !afterSeries(end));
  return [{ from, ...(endless ? {} : upTo(end, lessThan === undefined)) }];
}

/** Each change of status within a range starts a span of its own. */
function splitAtChanges(span: Span, { changes }: ProductVersion): Span[] {
  if (!changes || span.unreadable) return [span];
  if (!changes.every(({ at }) => isUpstreamVersion(at ?? ""))) return [{ status: span.status, unreadable: "text" }];
  const steps = changes
    .map(({ at, status }) => ({ from: at ?? "", status: status?.toLowerCase() ?? "unknown" }))
    .sort((a, b) => compareUpstream(a.from, b.from) ?? 0);
  return [span, ...steps].map(({ status, from }, at) => ({
    status,
    from,
    to: steps[at]?.from ?? span.to,
    toIncluded: steps[at] ? undefined : span.toIncluded,
  }));
}

export function spansOf({ versions }: Product): Span[] {
  const spans: Span[] = [];
  for (const [index, entry] of versions.entries()) {
    const status = entry.status?.toLowerCase() ?? "unknown";
    for (const ends of readEntry(entry)) {
      const [last, before] = [spans.at(-1), versions[index - 1]];
      // The older record format gave the two ends of a range as two entries.
      const halves = last?.status === status && [entry, before].some((one) => one?.lessThan === "unspecified");
      if (halves && !last.to && !ends.from) Object.assign(last, ends, { from: last.from });
      else if (halves && !last.from && !ends.to) last.from = ends.from;
      else spans.push(...splitAtChanges({ status, ...ends }, entry));
    }
  }
  return spans;
}

export function describeSpan({ from, fromExcluded, to, toIncluded, exact }: Span): string {
  if (exact) return `=${from ?? ""}`;
  return (
    [from && `${fromExcluded ? ">" : ">="}${from}`, to && `${toIncluded ? "<=" : "<"}${to}`]
      .filter(Boolean)
      .join(", ") || "*"
  );
}

/** A distribution's build of a package, such as openssh in one release of RHEL. Its versions are not the project's. */
export function isRedistribution({ product, packageName, versions, cpes }: Product): boolean {
  if (versions.some(({ versionType }) => /^(rpm|deb|apk)$/i.test(versionType ?? ""))) return true;
  const plain = (name: string): string => name.toLowerCase().replace(/[^a-z\d]/g, "");
  const renamed = packageName !== undefined && product !== null && !plain(product).includes(plain(packageName));
  return renamed && (versions.length === 0 || cpes.some((cpe) => /^cpe:(\/|2\.3:)o:/.test(cpe)));
}
