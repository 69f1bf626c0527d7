// Applies VEX statements to a scan's findings. A statement gives a finding a status and never hides it, and it applies
// only within its own product.
import { compareText, groupBy } from "../../common/lists.js";
import { shorten } from "../../common/text.js";
import { purlOrNull } from "../../matching/ecosystems/purl.js";
import { coverageBy, type Finding, idsOfFinding, isCleared, type VexMark } from "../../matching/findings.js";
import type { Component, Inventory, Subject } from "../../sbom/component.js";
import { DependencyGraph } from "../../sbom/graph.js";
import { packageIdOf, ProductFinder } from "./products.js";
import type { VersionStatus, VexProduct, VexStatement, VexTarget } from "./statement.js";
import { isSameVersion, rangeContains } from "./versions.js";
import { countDistinctFindings, countSteps } from "../../common/work.js";
import { getOrCompute, memoize } from "../../matching/memoize.js";
import { type NamedStatement, type Reach, StatementIndex } from "./statement-index.js";

/**
 * The reasons why a statement does not apply, from the nearest miss to the farthest. Of a statement's several targets,
 * the nearest gives the reason.
 */
export const UNAPPLIED_KINDS = [
  "unreadable_range",
  "other_version",
  "other_path",
  "no_subject",
  "other_product",
  "other_package",
  /** In an import to a project: a decision or its reopening is newer than the statement. */
  "superseded",
] as const;

/** Why a statement does not apply to a component. */
interface Miss {
  reasonKind: (typeof UNAPPLIED_KINDS)[number];
  reason: string;
}

/** A statement that names a finding, and was not applied to it. */
export interface UnappliedStatement extends Miss {
  /** The flaw as the statement names it. */
  vulnerability: string;
  status: VexStatement["status"];
  finding: string;
  purl: string | null;
}

type Outcome = { status: VexMark["status"] } | Miss;

/** What the targets of one statement say about one component. */
interface Tally {
  /** The statuses that apply to the component whatever the dependency graph. */
  statuses: VexMark["status"][];
  misses: Miss[];
  /** For each status, the ids of the products that give it to what is reached only through them. */
  productRefs: Map<VexMark["status"], Set<string>>;
}

/** Trying a statement on a product parses that product's purl. */
const STEPS_PER_PRODUCT = 5;

const isMiss = (outcome: Outcome | null): outcome is Miss => outcome !== null && "reason" in outcome;
const miss = (reasonKind: Miss["reasonKind"], reason: string): Miss => ({ reasonKind, reason });
const labelOf = ({ name }: VexProduct): string => shorten(name, 120) || "an unnamed product";

/**
 * Returns the status that a statement gives an entry's version. Where the target lists that version with a status, that
 * status overrides the statement's own.
 */
function statusOfVersion({ status }: VexStatement, { versions }: VexTarget, entry: Subject): Outcome {
  const purl = purlOrNull(entry.purl);
  const id = purl && packageIdOf(purl, entry);
  const version = id?.version ?? entry.version ?? "";
  const scheme = id?.ecosystem?.scheme;
  const rows = versions?.map((row): VersionStatus =>
    typeof row === "string" ? { version: row, range: null, status: null } : row,
  );
  const isAboutVersion = (row: VersionStatus): boolean | null =>
    row.range === null ? isSameVersion(row.version ?? "", version, scheme) : rangeContains(row.range, version, scheme);
  // Null stands for the statement's own status, which a target without a list gives to every version.
  const stated = new Set(rows?.filter((row) => isAboutVersion(row) === true).map((row) => row.status) ?? [null]);

  if (stated.has("affected")) return { status: "affected" };
  const unreadable = rows?.find(
    (row) => isAboutVersion(row) === null && (row.status === "affected" || stated.size === 0),
  );
  if (unreadable)
    return miss("unreadable_range", `its range ${shorten(unreadable.range ?? "", 80)} cannot be evaluated`);
  if (stated.has("unknown")) return { status: "under_investigation" };
  if (stated.has("unaffected")) return { status: status === "fixed" ? "fixed" : "not_affected" };
  return stated.size > 0 && status !== null
    ? { status }
    : miss("other_version", `it says nothing of version ${version}`);
}

/** Applies a set of statements to the findings of one SBOM, and keeps track of those that did not apply. */
export class VexApplier {
  private readonly statementsById: Map<string, NamedStatement[]>;
  private readonly finder: ProductFinder;
  private readonly graph: DependencyGraph;
  private readonly subjectRefs: Set<string>;
  private readonly applied = new Set<VexStatement>();
  private readonly misses = new Map<VexStatement, UnappliedStatement>();
  /** For each list of findings, its marked copies by their marks. */
  private readonly marked = new Map<Finding[], Map<string, Finding[]>>();

  private readonly indexOf = memoize(
    (id: string) => new StatementIndex(this.statementsById.get(id) ?? [], (statement) => this.reachOf(statement)),
  );

  /** Returns those of some findings that any statement names. */
  private readonly namedAmong = memoize((findings: Finding[]) =>
    findings.filter((finding) => idsOfFinding(finding).some((id) => this.statementsById.has(id))),
  );

  constructor(
    statements: readonly VexStatement[],
    private readonly sbom: Inventory,
  ) {
    const inOrder = statements.toSorted((a, b) => compareText(a.time, b.time));
    const named = inOrder.flatMap((statement, order) => statement.ids.map((id) => ({ id, order, statement })));
    this.statementsById = groupBy(named, ({ id }) => id);
    this.finder = new ProductFinder(sbom);
    this.graph = new DependencyGraph(sbom.edges ?? []);
    this.subjectRefs = new Set(sbom.subject.flatMap(({ ref }) => ref ?? []));
  }

  /** Returns a component's findings with their marks. Components that get the same marks share the list. */
  mark(component: Component, findings: Finding[]): Finding[] {
    const named = this.namedAmong(findings);
    const marks = named.map((finding) => this.markOf(component, finding));
    if (marks.every((mark) => mark === undefined)) return findings;

    const withMarks = (): Finding[] => {
      countDistinctFindings("vex", findings.length);
      const markByFinding = new Map(named.map((finding, at) => [finding, marks[at]]));
      return findings.map((finding) => ({ ...finding, vex: markByFinding.get(finding) ?? finding.vex }));
    };
    const copies = getOrCompute(this.marked, findings, () => new Map<string, Finding[]>(), null);
    return getOrCompute(copies, JSON.stringify(marks), withMarks, null);
  }

  /** Returns what the statements say about one finding, if any applies. A later statement supersedes an earlier one. */
  markOf(component: Component, finding: Finding): VexMark | undefined {
    const ids = idsOfFinding(finding).filter((id) => this.statementsById.has(id));
    const naming = ids.flatMap((id) => this.indexOf(id).take(component));
    const applying: { id: string; vex: VexMark }[] = [];
    for (const { id, statement } of naming.sort((a, b) => a.order - b.order)) {
      const outcome = this.outcomeOf(statement, component);
      const { justification, detail } = statement;
      if (isMiss(outcome)) {
        this.noteMiss(statement, {
          vulnerability: id,
          status: statement.status,
          finding: finding.id,
          purl: component.purl,
          ...outcome,
        });
      } else {
        this.applied.add(statement);
        applying.push({ id, vex: { status: outcome.status, justification, detail } });
      }
    }
    const last = applying.at(-1)?.vex;
    if (!last || !isCleared(last)) return last;
    // A notice is cleared only if the latest statement about each of its CVEs clears that CVE.
    const latestById = new Map(applying.map(({ id, vex }) => [id, vex]));
    const clearedIds = new Set([...latestById].filter(([, vex]) => isCleared(vex)).map(([id]) => id));
    return coverageBy(clearedIds, finding) === "all" ? last : { ...last, status: "partial" };
  }

  /** Returns the statements that named a finding and were applied to none, or that missed a copy of their package. */
  unapplied(): UnappliedStatement[] {
    return [...this.misses]
      .filter(([statement, { reasonKind }]) => !this.applied.has(statement) || reasonKind === "other_path")
      .map(([, unapplied]) => unapplied);
  }

  private noteMiss(statement: VexStatement, unapplied: UnappliedStatement): void {
    const earlier = this.misses.get(statement);
    if (!earlier || byNearness(unapplied, earlier) < 0) this.misses.set(statement, unapplied);
  }

  /** Returns the entries that a statement names, with the dependencies of those that it names as products. */
  private reachOf({ targets }: VexStatement): Reach {
    const reach = new Set<Subject>();
    for (const target of targets) {
      const named = [...this.finder.entriesNamedBy(target)];
      for (const entry of named) reach.add(entry);
      if (target.within) continue;
      if (named.some((product) => this.isWholeSbom(product))) return null;
      const refs = this.graph.withDependencies(named.flatMap(({ ref }) => ref ?? []));
      countSteps(refs.size);
      for (const ref of refs) for (const entry of this.finder.entriesWithRef(ref)) reach.add(entry);
    }
    return reach;
  }

  /** Returns the status that a statement gives a component, or else its nearest miss. */
  private outcomeOf(statement: VexStatement, component: Component): Outcome {
    const tally: Tally = { statuses: [], misses: [], productRefs: new Map() };
    for (const target of statement.targets) this.tallyTarget(statement, target, component, tally);
    const { statuses, misses, productRefs } = tally;
    // A statement about several products applies if every path to the component leads through one of them.
    for (const [status, refs] of productRefs) {
      if (component.ref !== null && this.graph.everyPathPasses(component.ref, refs, this.subjectRefs))
        statuses.push(status);
    }
    // Where one statement says two things of a package, the one that does not clear it counts.
    const status = statuses.find((one) => one !== "not_affected" && one !== "fixed") ?? statuses[0];
    if (status) return { status };
    return misses.sort(byNearness)[0] ?? miss("other_product", "it names no product");
  }

  /** Adds to the tally what one of a statement's targets says about a component. */
  private tallyTarget(statement: VexStatement, target: VexTarget, component: Component, tally: Tally): void {
    countSteps(1);
    const named = this.finder.entriesNamedBy(target);
    const isAboutPackage = named.has(component);
    if (target.within && !isAboutPackage) {
      tally.misses.push(miss("other_package", `it is about ${labelOf(target)}`));
      return;
    }
    // The products are the entries within which the statement applies.
    let products = named;
    if (target.within) products = this.finder.entriesNamedBy(target.within);
    else if (isAboutPackage) products = new Set([component]);
    countSteps(STEPS_PER_PRODUCT * products.size);
    if (products.size === 0) tally.misses.push(this.absentProduct(target.within ?? target));

    for (const product of products) {
      const outcome = statusOfVersion(statement, target, isAboutPackage ? component : product);
      if (isMiss(outcome)) {
        tally.misses.push(outcome);
      } else if (product === component || this.isWholeSbom(product)) {
        tally.statuses.push(outcome.status);
      } else {
        // The dependency graph decides once all targets are known. The miss is the reason if it decides against.
        const refs = tally.productRefs.get(outcome.status) ?? new Set();
        if (product.ref !== null) refs.add(product.ref);
        tally.productRefs.set(outcome.status, refs);
        tally.misses.push(this.otherPath(target, isAboutPackage));
      }
    }
  }

  /** Tells whether a product is all that the SBOM describes. One of several subjects covers only its dependencies. */
  private isWholeSbom(product: Subject): boolean {
    const { subject } = this.sbom;
    const isOnlyOne = subject.filter(({ purl, notPackage }) => purl !== null || !notPackage).length <= 1;
    return subject.includes(product) && isOnlyOne;
  }

  private otherPath(target: VexTarget, isAboutPackage: boolean): Miss {
    if (!isAboutPackage)
      return miss(
        "other_package",
        `it is about ${labelOf(target)}, and not every path to the package leads through that`,
      );
    return miss("other_path", `not every path to the package leads through ${labelOf(target.within ?? target)}`);
  }

  private absentProduct(product: VexProduct): Miss {
    const label = labelOf(product);
    if (!product.purl && !product.called)
      return miss("other_product", `${label} is no purl, and no link into this SBOM`);
    if (this.sbom.subject.some(({ purl }) => purl !== null))
      return miss("other_product", `it is about ${label}, which this SBOM neither describes nor contains`);
    return miss(
      "no_subject",
      `it is about ${label}, which this SBOM does not contain; if that is its subject, name it`,
    );
  }
}

function byNearness(a: Miss, b: Miss): number {
  return UNAPPLIED_KINDS.indexOf(a.reasonKind) - UNAPPLIED_KINDS.indexOf(b.reasonKind);
}
