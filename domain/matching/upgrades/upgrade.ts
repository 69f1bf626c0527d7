// Chooses the version to upgrade one package to.
import type { Finding } from "../findings.js";
import { match, type Matches } from "../matcher.js";
import type { Selection } from "../selection.js";
import { statedFixesFrom } from "./fixes.js";

export const UNFIXABLE_KINDS = ["malicious", "no_fix", "fix_is_affected", "release_train"] as const;

const UNFIXABLE_REASONS: Record<(typeof UNFIXABLE_KINDS)[number], string> = {
  malicious: "the package is malicious; remove it",
  no_fix: "no fixed version is known",
  fix_is_affected: "every version that fixes it has another advisory",
  release_train: "its fix is on a line that the other packages of its release train cannot move to",
};

export interface Upgrade {
  /** Null when no known version is better. */
  target: string | null;
  crossesMajor: boolean | null;
  /** Finding ids. */
  clears: string[];
  unfixable: { id: string; advisories: string[]; reason: string; reasonKind: (typeof UNFIXABLE_KINDS)[number] }[];
  /** Findings that were not asked about, and that the target still has. */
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

export function majorOf(version: string): string {
  return /^(?:\d+[:!])?\D*(\d+)/.exec(version)?.[1] ?? version;
}

const advisoryIds = (some: Matches["hits"] | Matches["undecided"]): string[] => some.map(({ advisory }) => advisory.id);

/** The possible upgrades of one installed package. */
export class Upgrades {
  readonly version: string;
  readonly staying: Option;
  private now: { affecting: Set<string>; undecided: Set<string> } | undefined;

  /** `wanted` picks the findings that the plan is asked to clear. */
  constructor(
    readonly selection: Selection,
    readonly findings: readonly Finding[],
    private readonly wanted: (finding: Finding) => boolean,
  ) {
    this.version = selection.version ?? "";
    this.staying = { target: null, left: findings };
  }

  statedFixes(): string[] {
    return statedFixesFrom(this.selection, this.version).filter((fix) => fix !== this.version);
  }

  wantedLeftBy({ left }: Option): number {
    return left.filter(this.wanted).length;
  }

  /** What an upgrade would leave, or null if the target brings an advisory of its own. */
  optionAt(target: string): Option | null {
    const { affecting, undecided } = (this.now ??= this.matchInstalled());
    const there = match(this.selection, target);
    const hits = advisoryIds(there.hits);
    const open = advisoryIds(there.undecided);
    if (hits.some((id) => !affecting.has(id)) || open.some((id) => !affecting.has(id) && !undecided.has(id)))
      return null;
    const standing = new Set([...hits, ...open]);
    return { target, left: this.findings.filter(({ advisories }) => advisories.some((id) => standing.has(id))) };
  }

  /** The first of the targets that leaves the fewest wanted findings, and then the fewest of all. */
  bestAmong(targets: readonly string[]): Option | null {
    let best: Option | null = null;
    for (const target of targets) {
      const option = this.optionAt(target);
      if (option && (!best || this.compare(option, best) < 0)) best = option;
      if (best?.left.length === 0) break;
    }
    return best;
  }

  /** The lowest stated fix that clears the most. The package stays if no fix clears a wanted finding. */
  best(): Option {
    const best = this.findings.length > 0 ? this.bestAmong(this.statedFixes()) : null;
    return best && this.wantedLeftBy(best) < this.wantedLeftBy(this.staying) ? best : this.staying;
  }

  /** `alone` is what the package could do without its release train. */
  describe({ target, left }: Option, alone: Option): Upgrade {
    const unfixable = left.filter(this.wanted).map((finding) => {
      let reasonKind: (typeof UNFIXABLE_KINDS)[number] = finding.fixedIn === null ? "no_fix" : "fix_is_affected";
      if (!alone.left.includes(finding)) reasonKind = "release_train";
      if (finding.malicious) reasonKind = "malicious";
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
