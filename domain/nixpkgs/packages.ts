import { compareText, groupBy } from "../common/lists.js";
import type { Identity } from "./identity/identity-rule.js";

/** An attribute as one channel has it. */
export interface ChannelEntry {
  /** The upstream's name, such as `nixos-24.05`. */
  channel: string;
  version: string;
  knownVulnerabilities?: string[] | null;
}

/** What identifies the project behind an attribute. One that has passed to another project has two of these. */
export interface NixPackage {
  attr: string;
  pname: string;
  description: string | null;
  homepages: string[];
  /** Its changelog and download page. */
  links: string[];
  /** As `vendor:product`. */
  cpe: string | null;
  /** GitHub logins. */
  maintainers: string[];
  channels: ChannelEntry[];
}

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
  /** Set where the record limits the flaw to these. */
  platforms?: string[];
  /** Why it is unknown. */
  reason?: string;
  reasonKind?: (typeof UNKNOWN_VERDICT_KINDS)[number];
}

export interface CandidateRow {
  /** As the API names it. */
  channel: string;
  attr: string;
  version: string;
  verdict: RangeVerdict;
  override?: Pick<Override, "status" | "reason">;
  knownVulnerabilities?: string[];
}

export interface NixpkgsCandidate {
  identity: Identity;
  /** The name, address or CPE in the records that corroborates it. */
  derivedFrom: string;
  attributes: string[];
  channels: CandidateRow[];
}

export interface Mapping {
  candidates: NixpkgsCandidate[];
  /** Attributes that share a name with the CVE's product, and nothing else. */
  nameOnlySkipped: number;
  dismissed: Pick<Override, "attribute" | "channel" | "reason">[];
}

export const CANDIDATE_NOTE =
  "Candidates, not confirmations: Nixpkgs often patches a package without changing its version.";

export const isInRange = ({ verdict, override }: CandidateRow): boolean =>
  verdict.status === "in_affected_range" && !override;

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

/** For each channel, the verdict of most concern among its attributes, or `patched`. */
export function verdictsByChannel({ candidates }: Pick<Mapping, "candidates">): Record<string, string> {
  const rows = candidates.flatMap(({ channels }) => channels).sort(byConcern);
  const worst = [...groupBy(rows, ({ channel }) => channel)].map(
    ([channel, [row]]) => [channel, row?.override?.status ?? row?.verdict.status ?? "unknown"] as const,
  );
  return Object.fromEntries(worst.sort(([a], [b]) => compareText(a, b)));
}
