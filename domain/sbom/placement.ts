// Works out where each package stands in a dependency graph: whether the project asks for it, whether only development
// needs it, and which packages lead to it.

export interface Placement {
  /** Whether the project itself asks for it. It is left out where the input does not tell. */
  direct?: boolean;
  /** Whether only development needs it. It is left out where the input does not tell. */
  dev?: boolean;
  /** The shortest chain of `name@version` from a direct dependency to it, with both ends. */
  dependencyPath?: string[];
}

export interface Graph {
  childrenOf(id: string): readonly string[];
  /** Returns an entry's `name@version`, or undefined if it is no package. */
  labelOf(id: string): string | undefined;
}

/** A longer path keeps its two ends, so that a chain of packages does not take memory by the square of its length. */
export const MAX_PATH_LENGTH = 20;
const LEFT_OUT = "…";

function extended(path: readonly string[], label: string | undefined): string[] {
  const longer = label === undefined ? [...path] : [...path, label];
  if (longer.length > MAX_PATH_LENGTH) longer.splice(MAX_PATH_LENGTH / 2, 2, LEFT_OUT);
  return longer;
}

/** Returns the shortest path to each entry that the roots lead to. Of equally short ones, an earlier root's is taken. */
export function shortestPaths(graph: Graph, roots: readonly string[]): Map<string, string[]> {
  const paths = new Map(roots.map((id) => [id, extended([], graph.labelOf(id))]));
  // The loop also visits the entries that it adds.
  for (const [id, path] of paths) {
    for (const child of graph.childrenOf(id))
      if (!paths.has(child)) paths.set(child, extended(path, graph.labelOf(child)));
  }
  return paths;
}

/** Returns some entries together with everything that they lead to. */
export function reachableFrom(graph: Pick<Graph, "childrenOf">, roots: Iterable<string>): Set<string> {
  const reached = new Set(roots);
  for (const id of reached) for (const child of graph.childrenOf(id)) reached.add(child);
  return reached;
}
