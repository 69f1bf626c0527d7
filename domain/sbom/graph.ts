// The dependency graph of an SBOM, read from each entry upward.
import { groupBy } from "../common/lists.js";
import type { Edge } from "./component.js";

export class DependencyGraph {
  private readonly edgesByChild: Map<string, Edge[]>;

  constructor(edges: readonly Edge[]) {
    const betweenTwo = edges.filter(([parent, child]) => parent !== child);
    this.edgesByChild = groupBy(betweenTwo, ([, child]) => child);
  }

  parentsOf(ref: string): string[] {
    return this.edgesByChild.get(ref)?.map(([parent]) => parent) ?? [];
  }

  /** Whether every path from the top of the graph to an entry leads through one of `gates`. */
  everyPathPasses(ref: string, gates: ReadonlySet<string>, tops: ReadonlySet<string>): boolean {
    const reached = new Set([ref]);
    let passedAGate = false;
    for (const entry of reached) {
      const parents = this.parentsOf(entry);
      if (parents.length === 0 || tops.has(entry)) return false;
      for (const parent of parents) {
        if (gates.has(parent)) passedAGate = true;
        else reached.add(parent);
      }
    }
    return passedAGate;
  }
}
