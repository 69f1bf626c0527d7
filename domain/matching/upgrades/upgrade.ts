// Chooses the version to upgrade one package to.
import type { Finding } from "../findings.js";
import { match, type Matches } from "../matcher.js";
import type { Selection } from "../selection.js";
import { statedFixesFrom } from "./fixes.js";
import { countSteps } from "../../common/work.js";
import { getOrCompute, memoize } from "../memoize.js";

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

const NO_UPGRADE: Upgrade = { target: null, crossesMajor: null, clears: [], unfixable: [], remaining: [] };

/** Plans the upgrade of a package that was judged by CVE records, from what its findings say of their fixes. */
export function upgradeByFixes(version: string | null, findings: readonly Finding[]): Upgrade {
  const target = findings[0]?.lowestClearVersion ?? null;
  if (target !== null) {
    const crossesMajor = majorOf(target) !== majorOf(version ?? "");
    return { ...NO_UPGRADE, target, crossesMajor, clears: findings.map(({ id }) => id) };
  }
  const unfixable = findings.map(({ id, advisories, fixedIn }) => {
    const reasonKind: UnfixableKind = fixedIn === null ? "no_fix" : "fix_is_affected";
    return { id, advisories, reason: UNFIXABLE_REASONS[reasonKind], reasonKind };
  });
  return { ...NO_UPGRADE, unfixable };
}

/** What a package would be left with at one version. A null target is the installed version. */
export interface Option {
  target: string | null;
  left: readonly Finding[];
}

/** Returns the first number of a version after any epoch, or the whole text if it has no number. */
export function majorOf(version: string): string {
  return /^(?:\d+[:!])?\D*(\d+)/.exec(version)?.[1] ?? version;
}

/** The ids of the advisories that affect one version, and of those that are undecided for it. */
interface AdvisoryIds {
  affecting: Set<string>;
  undecided: Set<string>;
}

/** Remembers the matches of the versions that a plan tries, because all installed versions of a package try the same. */
export class MatchCache {
  private readonly byPackage = new Map<string | Selection, Map<string, AdvisoryIds>>();

  at(selection: Selection, version: string): AdvisoryIds {
    // What is selected for a distribution's package depends on its build, so only its own matches are shared.
    const key = selection.ecosystem.filedUnder ? selection : this.keyOf(selection);
    const byVersion = getOrCompute(this.byPackage, key, () => new Map<string, AdvisoryIds>(), null);
    return getOrCompute(byVersion, version, advisoryIdsAt, selection);
  }

  private readonly keyOf = memoize(({ label, name, candidates }: Selection): string =>
    JSON.stringify([label, name, candidates.map(({ advisory, version }) => [advisory.id, version])]),
  );
}

function advisoryIdsAt(version: string, selection: Selection): AdvisoryIds {
  const { hits, undecided } = match(selection, version);
  const idsOf = (some: Matches["hits"] | Matches["undecided"]): Set<string> =>
    new Set(some.map(({ advisory }) => advisory.id));
  return { affecting: idsOf(hits), undecided: idsOf(undecided) };
}

/** Looking an id up in a set is far less work than judging a version. */
const LOOK_UPS_PER_STEP = 10;

/** Tells why an upgrade leaves a finding. `leftAlone` is what its best option without its release train leaves. */
function unfixableKindOf(finding: Finding, leftAlone: ReadonlySet<Finding>): UnfixableKind {
  if (finding.malicious) return "malicious";
  if (!leftAlone.has(finding)) return "release_train";
  return finding.fixedIn === null ? "no_fix" : "fix_is_affected";
}

/** The possible upgrades of one installed package. */
export class Upgrades {
  readonly version: string;
  /** The option of not upgrading. */
  readonly staying: Option;
  private fixes: string[] | undefined;
  private readonly wantedLeft = new WeakMap<Option, number>();

  /** `wanted` picks the findings that the plan is asked to clear. */
  constructor(
    readonly selection: Selection,
    readonly findings: readonly Finding[],
    private readonly wanted: (finding: Finding) => boolean,
    private readonly matches = new MatchCache(),
  ) {
    this.version = selection.version ?? "";
    this.staying = { target: null, left: findings };
  }

  /** Returns the fixes that advisories state above the installed version, lowest first. */
  statedFixes(): string[] {
    this.fixes ??= statedFixesFrom(this.selection, this.version).filter((fix) => fix !== this.version);
    return this.fixes;
  }

  /** Counts the findings that the plan is asked to clear, and that an option leaves. */
  wantedLeftBy(option: Option): number {
    return getOrCompute(this.wantedLeft, option, ({ left }) => left.filter(this.wanted).length, null);
  }

  /** Returns what an upgrade would leave, or null if the target has an advisory that the installed version has not. */
  optionAt(target: string): Option | null {
    const here = this.matches.at(this.selection, this.version);
    const there = this.matches.at(this.selection, target);
    countSteps(1 + (there.affecting.size + this.findings.length) / LOOK_UPS_PER_STEP);
    for (const id of there.affecting) if (!here.affecting.has(id)) return null;
    for (const id of there.undecided) if (!here.affecting.has(id) && !here.undecided.has(id)) return null;
    const remains = (id: string): boolean => there.affecting.has(id) || there.undecided.has(id);
    return { target, left: this.findings.filter(({ advisories }) => advisories.some(remains)) };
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
    const leftAlone = new Set(alone.left);
    const leftHere = new Set(left);
    const unfixable = left.filter(this.wanted).map((finding) => {
      const reasonKind = unfixableKindOf(finding, leftAlone);
      return { id: finding.id, advisories: finding.advisories, reason: UNFIXABLE_REASONS[reasonKind], reasonKind };
    });
    return {
      target,
      crossesMajor: target === null ? null : majorOf(target) !== majorOf(this.version),
      clears: this.findings.filter((finding) => !leftHere.has(finding)).map(({ id }) => id),
      unfixable,
      remaining: left.filter((finding) => !this.wanted(finding)).map(({ id }) => id),
    };
  }

  private compare(a: Option, b: Option): number {
    return this.wantedLeftBy(a) - this.wantedLeftBy(b) || a.left.length - b.left.length;
  }
}
