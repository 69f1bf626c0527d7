// Reads the security issues of Nixpkgs. An issue has the layout of the security tracker, that of a vulnerability
// roundup, or is free text.
import { cveId, cveIdsIn } from "../claims/ids.js";

export const NIXPKGS = "NixOS/nixpkgs";
export const ISSUE_STATES = ["open", "closed", "unknown"] as const;

export interface IssueContent {
  layout: "tracker" | "roundup" | "free";
  cves: string[];
  /** The attributes that the issue lists as affected. */
  attributes: string[];
  /** The same as `attributes` or, without those, the names in its title, which need not be attributes. */
  packages: string[];
  linkedPulls: number[];
  /** A count of rebuilds or dependents that its labels or text state. */
  rebuilds: number | null;
}

export interface TrackerIssue extends IssueContent {
  number: number;
  isPull: boolean;
  title: string;
  url: string;
  state: (typeof ISSUE_STATES)[number];
  createdAt: string | null;
  updatedAt: string | null;
  closedAt: string | null;
  labels: string[];
  assigned: boolean | null;
  comments: number | null;
}

/** GitHub's own limit on the length of an issue's body. */
const MAX_BODY = 65_536;
/** Up to this many attributes are taken as variants of one project. */
const FEW_ATTRIBUTES = 5;
const ATTRIBUTE = /^[A-Za-z_][\w.+-]{0,120}$/;
const LISTED_CVE = /^[ \t]{0,8}(?:[-*] {1,3}(?:\[[ xX]\] {1,3})?|#{1,4} {1,3})\[(CVE[^\]\n]{8,26})\]\(/gim;

const captured = (prose: string, pattern: RegExp): string[] =>
  [...prose.matchAll(pattern)].map(([, group = ""]) => group);

/** Reads the list under the last "Affected packages" heading, since a description above may have the same words. */
function listedAttributes(body: string): string[] {
  const start = [...body.matchAll(/(?:^#{1,3} |<summary>)Affected packages\b/gim)].at(-1)?.index;
  const [section = ""] = start === undefined ? [] : body.slice(start + 10).split(/^#{1,3} |<\/details>/m);
  return captured(section, /^[-*] {1,3}`([^`\n]{1,120})`/gm).filter((name) => ATTRIBUTE.test(name));
}

/** Reads the package names from a title such as `name: …`, `a & b: …` or `[24.05] {a,b}: …`. */
function namesInTitle(title: string): string[] {
  const roundup = /^vulnerability roundup \d+: (\S+?)-\d\S*:/i.exec(title)?.[1];
  const prefix = /^(?:\[[^\]]*\] ?)*([^:]{1,200}): /.exec(title)?.[1] ?? "";
  const names = roundup === undefined ? prefix.split(/[,&{}]|\band\b/).map((name) => name.trim()) : [roundup];
  return names.filter(
    (name) => ATTRIBUTE.test(name) && cveId(name) === null && !/^(security|treewide|tracking|bug)$/i.test(name),
  );
}

/** Returns the least number of rebuilds that labels state. Their ranges overlap, so the highest lower bound counts. */
export function rebuildsInLabels(labels: readonly string[]): number | null {
  const bounds = labels.flatMap((label) => /^10\.rebuild-linux: (\d+)/.exec(label)?.[1] ?? []).map(Number);
  return bounds.length > 0 ? Math.max(...bounds) : null;
}

function detectLayout(title: string, body: string): IssueContent["layout"] {
  if (/\[Nixpkgs security tracker issue\]\(/i.test(body)) return "tracker";
  return /^vulnerability roundup\b/i.test(title) ? "roundup" : "free";
}

export function readIssueContent(title: string, wholeBody: string, labels: readonly string[]): IssueContent {
  const body = wholeBody.slice(0, MAX_BODY).replace(/\r\n?/g, "\n");
  const layout = detectLayout(title, body);
  // A description may mention other CVEs, so where a layout has a list of CVEs, only that list counts.
  const listed = layout === "free" ? [] : cveIdsIn(captured(body, LISTED_CVE).join(" "));
  const attributes = [...new Set(listedAttributes(body))];
  const stated = /\b(\d[\d,]{0,8})\+? (?:reverse[ -]dependencies|rebuilds|dependents)\b/i.exec(body)?.[1];
  return {
    layout,
    cves: listed.length > 0 ? listed : cveIdsIn(`${title} ${body}`),
    attributes,
    packages: attributes.length > 0 || layout === "tracker" ? attributes : namesInTitle(title),
    linkedPulls: [...new Set(captured(body, /github\.com\/NixOS\/nixpkgs\/pull\/(\d{1,9})/gi).map(Number))],
    rebuilds: rebuildsInLabels(labels) ?? (stated === undefined ? null : Number(stated.replaceAll(",", ""))),
  };
}

/** Returns the attributes that issues list as affected. An issue about several CVEs counts only if it lists few. */
export function attributesListedOn(issues: readonly IssueContent[]): string[] {
  const specific = issues.filter(({ cves, attributes }) => cves.length === 1 || attributes.length <= FEW_ATTRIBUTES);
  return [...new Set(specific.flatMap(({ attributes }) => attributes))].sort();
}
