// The dependency graph of an SBOM.
import { groupBy } from "../common/lists.js";
import type { Edge } from "./component.js";
import { countSteps } from "../common/work.js";

export class DependencyGraph {
  private readonly edgesByChild: Map<string, Edge[]>;
  private readonly edgesByParent: Map<string, Edge[]>;

  constructor(edges: readonly Edge[]) {
    const betweenTwo = edges.filter(([parent, child]) => parent !== child);
    this.edgesByChild = groupBy(betweenTwo, ([, child]) => child);
    this.edgesByParent = groupBy(betweenTwo, ([parent]) => parent);
  }

  parentsOf(ref: string): string[] {
    return this.edgesByChild.get(ref)?.map(([parent]) => parent) ?? [];
  }

  /** Returns some entries together with everything that they depend on. */
  withDependencies(refs: Iterable<string>): Set<string> {
    const reached = new Set(refs);
    for (const entry of reached) for (const [, child] of this.edgesByParent.get(entry) ?? []) reached.add(child);
    return reached;
  }

  /**
   * Tells whether every path from the top of the graph to an entry leads through one of the `waypoints`. A path starts
   * at an entry without parents, or at one of `tops`.
   */
  everyPathPasses(ref: string, waypoints: ReadonlySet<string>, tops: ReadonlySet<string>): boolean {
    // This walks upward, and stops at waypoints. If it still reaches the top, some path avoids them all.
    const reached = new Set([ref]);
    let passedAWaypoint = false;
    for (const entry of reached) {
      const parents = this.parentsOf(entry);
      countSteps(parents.length);
      if (parents.length === 0 || tops.has(entry)) return false;
      for (const parent of parents) {
        if (waypoints.has(parent)) passedAWaypoint = true;
        else reached.add(parent);
      }
    }
    return passedAWaypoint;
  }
}
