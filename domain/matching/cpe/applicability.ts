// Judges a CPE by a record's configurations, with their AND, OR and negation. An inventory seldom says what it runs on,
// so each test has three outcomes: true, false, and null where it cannot be told.
import type { CpeConfiguration, CpeMatch, CpeNode } from "../../claims/claims.js";
import { contains, describeSpan, type Span } from "../../cve/spans.js";
import { compareUpstream } from "../versions/upstream.js";
import { ANY, type Cpe, isStated, NONE, productOf, wholeVersion } from "./cpe.js";

type Outcome = boolean | null;

function anyOf(outcomes: Outcome[]): Outcome {
  if (outcomes.includes(true)) return true;
  return outcomes.includes(null) ? null : false;
}

function allOf(outcomes: Outcome[]): Outcome {
  if (outcomes.includes(false)) return false;
  return outcomes.includes(null) ? null : true;
}

const letters = (version: string): string => version.replace(/^v(?=\d)/, "").replace(/(?<!\d)[._-]|[._-](?!\d)/g, "");
const isSameVersion = (a: string, b: string): boolean => letters(a) === letters(b) || compareUpstream(a, b) === 0;

/** Tells whether a version is the one that a criterion names. Its update, such as `p1`, may be written on either. */
function hasNamedVersion(named: Cpe, cpe: Cpe): Outcome {
  if (named.version === ANY) return true;
  // NVD writes no version where it does not know which are affected.
  if (named.version === NONE) return null;
  if (named.version.endsWith("*")) return cpe.version.startsWith(named.version.slice(0, -1));
  if (isSameVersion(wholeVersion(named), wholeVersion(cpe))) return true;
  return named.update === ANY && isSameVersion(named.version, cpe.version.replace(/(?<=\d)p\d+$/, ""));
}

function spanOf({ from, fromExcluded, to, toIncluded }: CpeMatch): Span | null {
  return (from ?? to) === undefined ? null : { from, fromExcluded, to, toIncluded };
}

function hasVersion(match: CpeMatch, cpe: Cpe): Outcome {
  const span = spanOf(match);
  // A platform without a version is any release of it.
  if (!match.vulnerable && span === null && match.cpe.version === NONE) return true;
  if (!isStated(cpe.version)) return span === null && !isStated(match.cpe.version) ? true : null;
  return span ? contains(span, wholeVersion(cpe)) : hasNamedVersion(match.cpe, cpe);
}

/** A plug-in often has the name of what it connects to, so a record's target software must be known to hold. */
function hasTarget(named: Cpe, cpe: Cpe): Outcome {
  if (!isStated(named.targetSoftware)) return true;
  return cpe.targetSoftware === ANY ? null : cpe.targetSoftware === named.targetSoftware;
}

function satisfies(match: CpeMatch, cpe: Cpe): Outcome {
  const differs = (named: string, at: number): boolean =>
    isStated(named) && isStated(cpe.variants[at] ?? ANY) && named !== cpe.variants[at];
  return allOf([!match.cpe.variants.some(differs), hasTarget(match.cpe, cpe), hasVersion(match, cpe)]);
}

/** What a CPE is found together with: the other CPEs of its inventory. */
export class Surroundings {
  private readonly byProduct = new Map<string, Cpe[]>();
  private readonly namesSystem: boolean;
  private readonly namesHardware: boolean;

  constructor(cpes: readonly Cpe[]) {
    for (const cpe of cpes) this.byProduct.set(productOf(cpe), [...this.versionsOf(cpe).slice(-20), cpe]);
    this.namesSystem = cpes.some(({ part }) => part === "o");
    this.namesHardware = cpes.some(({ part }) => part === "h");
  }

  private versionsOf(cpe: Cpe): Cpe[] {
    return this.byProduct.get(productOf(cpe)) ?? [];
  }

  /** Tells whether what a criterion names is present beside `cpe`, or is `cpe` itself. */
  has(match: CpeMatch, cpe: Cpe): Outcome {
    const { part, vendor, product } = match.cpe;
    if (productOf(match.cpe) === productOf(cpe)) return satisfies(match, cpe);
    const present = this.versionsOf(match.cpe);
    if (present.length > 0) return anyOf(present.map((other) => satisfies(match, other)));
    // A firmware is named after the one device that it runs on.
    if (part === "h" && productOf(cpe) === `${vendor}:${product}_firmware`) return true;
    if (part === "h") return this.namesHardware ? false : null;
    if (part === "a") return null;
    // Every distribution runs the Linux kernel, so another system rules out only the families that it is not of.
    return this.namesSystem && !this.mayBeOfFamily(match.cpe) ? false : null;
  }

  private mayBeOfFamily({ vendor }: Cpe): boolean {
    const systems = [...this.byProduct.values()].flatMap(([first]) => (first?.part === "o" ? [first.vendor] : []));
    const isLinux = (name: string): boolean => name !== "microsoft" && name !== "apple";
    return systems.some((system) => system === vendor || (isLinux(system) && isLinux(vendor)));
  }
}

export interface Applicability {
  outcome: Outcome;
  /** The criterion that decided, where the outcome is not false. */
  range: string | null;
  fixedIn: string | null;
  /** What the flaw also depends on, where that is why the outcome is null. */
  needs: string[];
}

/** Returns the criteria that must hold beside one: the rest of an AND node, and the other nodes of an AND. */
function conditionsOn(match: CpeMatch, node: CpeNode, configuration: CpeConfiguration): CpeNode[] {
  const siblings = node.isAnd ? [{ ...node, matches: node.matches.filter((other) => other !== match) }] : [];
  return [...siblings, ...(configuration.isAnd ? configuration.nodes.filter((other) => other !== node) : [])];
}

function holds({ isAnd, negate, matches }: CpeNode, cpe: Cpe, surroundings: Surroundings): Outcome {
  const outcomes = matches.map((match) => surroundings.has(match, cpe));
  const outcome = isAnd || matches.length === 0 ? allOf(outcomes) : anyOf(outcomes);
  return negate && outcome !== null ? !outcome : outcome;
}

/** Returns the criteria that call a CPE's product vulnerable. A negated part lists what is not. */
function criteriaFor(configurations: readonly CpeConfiguration[], cpe: Cpe) {
  return configurations.flatMap((configuration) =>
    configuration.nodes.flatMap((node) =>
      node.matches
        .filter((match) => match.vulnerable && !node.negate && !configuration.negate)
        .filter((match) => productOf(match.cpe) === productOf(cpe))
        .map((match) => ({ match, node, configuration })),
    ),
  );
}

/** Judges a CPE. Returns null if the configurations do not call its product vulnerable in any version. */
export function applicability(
  configurations: readonly CpeConfiguration[],
  cpe: Cpe,
  surroundings: Surroundings,
): Applicability | null {
  const criteria = criteriaFor(configurations, cpe);
  if (criteria.length === 0) return null;
  const judged = criteria.flatMap(({ match, node, configuration }): Applicability[] => {
    const own = satisfies(match, cpe);
    if (own === false) return [];
    const conditions = conditionsOn(match, node, configuration);
    const outcomes = conditions.map((condition) => holds(condition, cpe, surroundings));
    const open = conditions.filter((_, at) => outcomes[at] === null).flatMap(({ matches }) => matches);
    const target = hasTarget(match.cpe, cpe) === null ? [match.cpe.targetSoftware] : [];
    const span = spanOf(match);
    const single = isStated(match.cpe.version) ? `=${wholeVersion(match.cpe)}` : "all versions";
    const found = {
      outcome: allOf([own, ...outcomes]),
      range: span ? describeSpan(span) : single,
      fixedIn: match.toIncluded ? null : (match.to ?? null),
      needs: [...new Set([...target, ...open.map((other) => other.cpe.product)])],
    };
    return [found];
  });
  const certain = judged.filter(({ outcome }) => outcome === true);
  const decisive = certain.find(({ fixedIn }) => fixedIn !== null) ?? certain[0];
  return (
    decisive ??
    judged.find(({ outcome }) => outcome === null) ?? { outcome: false, range: null, fixedIn: null, needs: [] }
  );
}
