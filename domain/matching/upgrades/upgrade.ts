// Chooses the version to upgrade one package to.
import type { Finding } from "../findings.js";
import { match, type Matches } from "../matcher.js";
import type { Selection } from "../selection.js";
import { statedFixesFrom } from "./fixes.js";

export const UNFIXABLE_KINDS = ["malicious", "no_fix", "fix_is_affected", "release_train"] as const;

type UnfixableKind = (typeof UNFIXABLE_KINDS)[number];

const UNFIXABLE_REASONS: Record<UnfixableKind, string> = {
  malicious: "the package is malicious; remove it",
  no_fix: "no fixed version is known",
  fix_is_affected: "every version that fixes it has another advisory",
  release_train: "its fix is on a line that the other packages of its release train cannot move to",
};

export interface Upgrade {
  /** The version to upgrade to, or null when no known version is better. */
  target: string | null;
  crossesMajor: boolean | null;
  /** The ids of the findings that the upgrade removes. */
  clears: string[];
  unfixable: { id: string; advisories: string[]; reason: string; reasonKind: UnfixableKind }[];
  /** The ids of the findings that the plan was not asked to clear, and that the target still has. */
  remaining: string[];
  /** The other packages of its release train, where they decided the target. */
  movesWith?: string[];
}

export const NO_UPGRADE: Upgrade = { target: null, crossesMajor: null, clears: [], unfixable: [], remaining: [] };

/** What a package would be left with at one version. A null target is the installed version. */
export interface Option {
  target: string | null;
  left: readonly Finding[];
}

/** Returns the first number of a version after any epoch, or the whole text if it has no number. */
export function majorOf(version: string): string {
  return /^(?:\d+[:!])?\D*(\d+)/.exec(version)?.[1] ?? version;
}

const advisoryIds = (some: Matches["hits"] | Matches["undecided"]): string[] => some.map(({ advisory }) => advisory.id);

/** Tells why an upgrade leaves a finding. `alone` is the package's best option without its release train. */
function unfixableKindOf(finding: Finding, alone: Option): UnfixableKind {
  if (finding.malicious) return "malicious";
  if (!alone.left.includes(finding)) return "release_train";
  return finding.fixedIn === null ? "no_fix" : "fix_is_affected";
}

/** The possible upgrades of one installed package. */
export class Upgrades {
  readonly version: string;
  /** The option of not upgrading. */
  readonly staying: Option;
  /** The ids of the advisories that affect the installed version or are undecided for it, once they are needed. */
  private atInstalled: { affecting: Set<string>; undecided: Set<string> } | undefined;

  /** `wanted` picks the findings that the plan is asked to clear. */
  constructor(
    readonly selection: Selection,
    readonly findings: readonly Finding[],
    private readonly wanted: (finding: Finding) => boolean,
  ) {
    this.version = selection.version ?? "";
    this.staying = { target: null, left: findings };
  }

  /** Returns the fixes that advisories state above the installed version, lowest first. */
  statedFixes(): string[] {
    return statedFixesFrom(this.selection, this.version).filter((fix) => fix !== this.version);
  }

  /** Counts the findings that the plan is asked to clear, and that an option leaves. */
  wantedLeftBy({ left }: Option): number {
    return left.filter(this.wanted).length;
  }

  /** Returns what an upgrade would leave, or null if the target has an advisory that the installed version has not. */
  optionAt(target: string): Option | null {
    this.atInstalled ??= this.matchInstalled();
    const { affecting, undecided } = this.atInstalled;
    const there = match(this.selection, target);
    const hits = advisoryIds(there.hits);
    const undecidedThere = advisoryIds(there.undecided);
    if (hits.some((id) => !affecting.has(id)) || undecidedThere.some((id) => !affecting.has(id) && !undecided.has(id)))
      return null;
    const remainingIds = new Set([...hits, ...undecidedThere]);
    return { target, left: this.findings.filter(({ advisories }) => advisories.some((id) => remainingIds.has(id))) };
  }

  /** Returns the first of the targets that leaves the fewest wanted findings, and then the fewest of all. */
  bestAmong(targets: readonly string[]): Option | null {
    let best: Option | null = null;
    for (const target of targets) {
      const option = this.optionAt(target);
      if (option && (!best || this.compare(option, best) < 0)) best = option;
      if (best?.left.length === 0) break;
    }
    return best;
  }

  /** Returns the lowest stated fix that clears the most. The package stays if no fix clears a wanted finding. */
  best(): Option {
    const best = this.findings.length > 0 ? this.bestAmong(this.statedFixes()) : null;
    return best && this.wantedLeftBy(best) < this.wantedLeftBy(this.staying) ? best : this.staying;
  }

  /** Describes a chosen option as an upgrade. `alone` is the package's best option without its release train. */
  describe({ target, left }: Option, alone: Option): Upgrade {
    const unfixable = left.filter(this.wanted).map((finding) => {
      const reasonKind = unfixableKindOf(finding, alone);
      return { id: finding.id, advisories: finding.advisories, reason: UNFIXABLE_REASONS[reasonKind], reasonKind };
    });
    return {
      target,
      crossesMajor: target === null ? null : majorOf(target) !== majorOf(this.version),
      clears: this.findings.filter((finding) => !left.includes(finding)).map(({ id }) => id),
      unfixable,
      remaining: left.filter((finding) => !this.wanted(finding)).map(({ id }) => id),
    };
  }

  private compare(a: Option, b: Option): number {
    return this.wantedLeftBy(a) - this.wantedLeftBy(b) || a.left.length - b.left.length;
  }

  private matchInstalled(): { affecting: Set<string>; undecided: Set<string> } {
    const { hits, undecided } = match(this.selection, this.version);
    return { affecting: new Set(advisoryIds(hits)), undecided: new Set(advisoryIds(undecided)) };
  }
}
