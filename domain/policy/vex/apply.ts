// Applies VEX statements to a scan's findings. A statement marks a finding and never hides it, and it speaks only
// for its own product.
import { compareText, groupBy } from "../../common/lists.js";
import { shorten } from "../../common/text.js";
import { purlOrNull } from "../../matching/ecosystems/purl.js";
import { coverageBy, type Finding, idsOfFinding, isCleared, type VexMark } from "../../matching/findings.js";
import type { Component, Sbom, Subject } from "../../sbom/component.js";
import { DependencyGraph } from "../../sbom/graph.js";
import { packageIdOf, ProductFinder } from "./products.js";
import type { VersionStatus, VexProduct, VexStatement, VexTarget } from "./statement.js";
import { isSameVersion, rangeHolds } from "./versions.js";

/** From the nearest miss to the farthest. Of a statement's several targets, the nearest gives the reason. */
export const UNAPPLIED_KINDS = [
  "unreadable_range",
  "other_version",
  "other_path",
  "no_subject",
  "other_product",
  "other_package",
] as const;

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

const isMiss = (outcome: Outcome | null): outcome is Miss => outcome !== null && "reason" in outcome;
const miss = (reasonKind: Miss["reasonKind"], reason: string): Miss => ({ reasonKind, reason });
const labelOf = ({ name }: VexProduct): string => shorten(name, 120) || "an unnamed product";

/** The status that a statement gives one version of an entry. An explicit status of that version wins over its own. */
function statusOfVersion({ status }: VexStatement, { versions }: VexTarget, entry: Subject): Outcome {
  const purl = purlOrNull(entry.purl);
  const id = purl && packageIdOf(purl, entry);
  const version = id?.version ?? entry.version ?? "";
  const scheme = id?.ecosystem?.scheme;
  const rows = versions?.map((row): VersionStatus =>
    typeof row === "string" ? { version: row, range: null, status: null } : row,
  );
  const holds = (row: VersionStatus): boolean | null =>
    row.range === null ? isSameVersion(row.version ?? "", version, scheme) : rangeHolds(row.range, version, scheme);
  const stated = new Set(rows?.filter((row) => holds(row) === true).map((row) => row.status) ?? [null]);

  if (stated.has("affected")) return { status: "affected" };
  const unreadable = rows?.find((row) => holds(row) === null && (row.status === "affected" || stated.size === 0));
  if (unreadable)
    return miss("unreadable_range", `its range ${shorten(unreadable.range ?? "", 80)} cannot be evaluated`);
  if (stated.has("unknown")) return { status: "under_investigation" };
  if (stated.has("unaffected")) return { status: status === "fixed" ? "fixed" : "not_affected" };
  return stated.size > 0 && status !== null
    ? { status }
    : miss("other_version", `it says nothing of version ${version}`);
}

export class VexApplier {
  private readonly statementsById: Map<string, { id: string; order: number; statement: VexStatement }[]>;
  private readonly finder: ProductFinder;
  private readonly graph: DependencyGraph;
  private readonly subjectRefs: Set<string>;
  private readonly applied = new Set<VexStatement>();
  private readonly misses = new Map<VexStatement, UnappliedStatement>();

  constructor(
    statements: readonly VexStatement[],
    private readonly sbom: Omit<Sbom, "format" | "specVersion">,
  ) {
    const inOrder = statements.toSorted((a, b) => compareText(a.time, b.time));
    const named = inOrder.flatMap((statement, order) => statement.ids.map((id) => ({ id, order, statement })));
    this.statementsById = groupBy(named, ({ id }) => id);
    this.finder = new ProductFinder(sbom);
    this.graph = new DependencyGraph(sbom.edges ?? []);
    this.subjectRefs = new Set(sbom.subject.flatMap(({ ref }) => ref ?? []));
  }

  /** The mark of one finding. A later statement supersedes an earlier one. */
  markOf(component: Component, finding: Finding): VexMark | undefined {
    const naming = idsOfFinding(finding).flatMap((id) => this.statementsById.get(id) ?? []);
    const applying: { id: string; mark: VexMark }[] = [];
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
        applying.push({ id, mark: { status: outcome.status, justification, detail } });
      }
    }
    const last = applying.at(-1)?.mark;
    if (!last || !isCleared(last)) return last;
    const latestById = new Map(applying.map(({ id, mark }) => [id, mark]));
    const clearedIds = new Set([...latestById].filter(([, mark]) => isCleared(mark)).map(([id]) => id));
    return coverageBy(clearedIds, finding) === "all" ? last : { ...last, status: "partial" };
  }

  /** The statements that named a finding and were applied to none, or that missed a copy of their own package. */
  unapplied(): UnappliedStatement[] {
    return [...this.misses]
      .filter(([statement, { reasonKind }]) => !this.applied.has(statement) || reasonKind === "other_path")
      .map(([, unapplied]) => unapplied);
  }

  private noteMiss(statement: VexStatement, unapplied: UnappliedStatement): void {
    const earlier = this.misses.get(statement);
    if (!earlier || byNearness(unapplied, earlier) < 0) this.misses.set(statement, unapplied);
  }

  private outcomeOf(statement: VexStatement, component: Component): Outcome {
    const misses: Miss[] = [];
    const statuses: VexMark["status"][] = [];
    // A statement about several products speaks for every path that leads through one of them.
    const gates = new Map<VexMark["status"], Set<string>>();
    for (const target of statement.targets) {
      const named = this.finder.entriesNamedBy(target);
      const isAboutPackage = named.has(component);
      if (target.within && !isAboutPackage) {
        misses.push(miss("other_package", `it is about ${labelOf(target)}`));
        continue;
      }
      const products = target.within ? this.finder.entriesNamedBy(target.within) : isAboutPackage ? [component] : named;
      if ([...products].length === 0) misses.push(this.absentProduct(target.within ?? target));
      for (const product of products) {
        const outcome = statusOfVersion(statement, target, isAboutPackage ? component : product);
        if (isMiss(outcome)) misses.push(outcome);
        else if (product === component || this.isWhole(product, component)) statuses.push(outcome.status);
        else {
          const refs = gates.get(outcome.status) ?? new Set();
          gates.set(outcome.status, product.ref === null ? refs : refs.add(product.ref));
          misses.push(this.otherPath(target, isAboutPackage));
        }
      }
    }
    for (const [status, refs] of gates) {
      if (component.ref !== null && this.graph.everyPathPasses(component.ref, refs, this.subjectRefs))
        statuses.push(status);
    }
    // Where one statement says two things of a package, the one that does not clear it stands.
    const status = statuses.find((one) => one !== "not_affected" && one !== "fixed") ?? statuses[0];
    return status ? { status } : (misses.sort(byNearness)[0] ?? miss("other_product", "it names no product"));
  }

  /** Whether a product is all that the SBOM describes. One of several subjects speaks only for its own dependencies. */
  private isWhole(product: Subject, component: Component): boolean {
    const { subject } = this.sbom;
    const isOnlyOne = subject.filter(({ purl, notPackage }) => purl !== null || !notPackage).length <= 1;
    return subject.includes(product) && isOnlyOne && product !== component;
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
