// The types that describe Nixpkgs packages and the mapping of a CVE to them.
import { compareText, groupBy } from "../common/lists.js";

/** The kinds of evidence that a package is the project that a CVE is about, strongest first. */
export const IDENTITIES = [
  "cpe",
  "repository",
  "site",
  "registry_name",
  "vendor_and_product",
  "own_name",
  "tracker_issue",
  "other_cve",
] as const;
export type Identity = (typeof IDENTITIES)[number];

/** An attribute as one channel has it. */
export interface ChannelEntry {
  /** The upstream's name, such as `nixos-24.05`. */
  channel: string;
  version: string;
  knownVulnerabilities?: string[] | null;
}

/** The project behind an attribute. An attribute that has passed to another project has one for each. */
export interface NixPackage {
  attr: string;
  pname: string;
  description: string | null;
  homepages: string[];
  /** Its changelog and download page. */
  links: string[];
  /** Its CPE, as `vendor:product`. */
  cpe: string | null;
  /** GitHub logins. */
  maintainers: string[];
  channels: ChannelEntry[];
}

/** The operator's correction of the mapping of one CVE to one attribute. */
export interface Override {
  cve: string;
  attribute: string;
  /** Null for every channel. */
  channel: string | null;
  status: "dismissed" | "patched";
  reason: string;
}

export const VERDICTS = ["in_affected_range", "unknown", "not_in_affected_range"] as const;

export const UNKNOWN_VERDICT_KINDS = [
  "no_version",
  "invalid_version",
  "undecided",
  "no_range",
  "unreadable_range",
  "unclear_range",
  "not_stated",
  "single_versions",
  "sources_disagree",
  "other_platform",
] as const;

export interface RangeVerdict {
  status: (typeof VERDICTS)[number];
  fixedIn: string | null;
  range: string | null;
  /** The platforms that the record limits the flaw to, if it does. */
  platforms?: string[];
  /** Why the status is `unknown`, if it is. */
  reason?: string;
  reasonKind?: (typeof UNKNOWN_VERDICT_KINDS)[number];
}

export interface CandidateRow {
  /** The channel's name in the API. */
  channel: string;
  attr: string;
  version: string;
  verdict: RangeVerdict;
  override?: Pick<Override, "status" | "reason">;
  knownVulnerabilities?: string[];
}

export interface NixpkgsCandidate {
  identity: Identity;
  /** The name, address or CPE in the records that is the evidence for the identity. */
  derivedFrom: string;
  attributes: string[];
  channels: CandidateRow[];
}

export interface Mapping {
  candidates: NixpkgsCandidate[];
  /** The number of attributes that share a name with the CVE's product, and nothing else. */
  nameOnlySkipped: number;
  dismissed: Pick<Override, "attribute" | "channel" | "reason">[];
}

export const CANDIDATE_NOTE =
  "Candidates, not confirmations: Nixpkgs often patches a package without changing its version.";

export const isInRange = ({ verdict, override }: CandidateRow): boolean =>
  verdict.status === "in_affected_range" && !override;

/** Sorts rows as `VERDICTS` lists their verdicts, with overridden rows last, and then by the shortest attribute. */
export function byConcern(a: CandidateRow, b: CandidateRow): number {
  const rank = ({ verdict, override }: CandidateRow): number =>
    override ? VERDICTS.length : VERDICTS.indexOf(verdict.status);
  return (
    rank(a) - rank(b) ||
    a.attr.length - b.attr.length ||
    compareText(a.attr, b.attr) ||
    compareText(a.channel, b.channel)
  );
}

/** Returns the worst verdict among the attributes of each channel, or `patched` if all of them are. */
export function verdictsByChannel({ candidates }: Pick<Mapping, "candidates">): Record<string, string> {
  const rows = candidates.flatMap(({ channels }) => channels).sort(byConcern);
  const worst = [...groupBy(rows, ({ channel }) => channel)].map(
    ([channel, [row]]) => [channel, row?.override?.status ?? row?.verdict.status ?? "unknown"] as const,
  );
  return Object.fromEntries(worst.sort(([a], [b]) => compareText(a, b)));
}
