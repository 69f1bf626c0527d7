// Places the packages of an SBOM that has a dependency graph.
import { groupBy } from "../common/lists.js";
import type { Component, Inventory } from "./component.js";
import { type Graph, type Placement, shortestPaths } from "./placement.js";

/**
 * Returns the packages that the subject asks for. Some generators put an entry for each lock file between the two. A
 * folder or an image merely contains its packages, so those right below one do not count.
 */
function directDependencies({ subject }: Inventory, byRef: Map<string, Component>, graph: Graph): string[] {
  const above = new Set(subject.flatMap(({ ref }) => ref ?? []));
  const holders = new Set(subject.flatMap(({ ref, notPackage }) => (notPackage === "file" ? (ref ?? []) : [])));
  const direct = new Set<string>();
  for (const ref of above) {
    const kind = byRef.get(ref)?.notPackage;
    const onlyHolds = holders.has(ref) || kind === "container" || kind === "operating_system";
    for (const child of graph.childrenOf(ref)) {
      if (byRef.get(child)?.notPackage) above.add(child);
      else if (!onlyHolds && !above.has(child)) direct.add(child);
    }
  }
  return [...direct];
}

/** Returns the function that gives an entry's placement. It is empty for an entry that the subject does not lead to. */
export function placementsIn(sbom: Inventory): (component: Component) => Placement {
  if (sbom.isPlaced || !sbom.edges?.length) return () => ({});
  const byRef = new Map(sbom.components.map((component) => [component.ref ?? "", component]));
  const edgesByParent = groupBy(sbom.edges, ([parent]) => parent);
  const graph: Graph = {
    childrenOf: (ref) => edgesByParent.get(ref)?.map(([, child]) => child) ?? [],
    labelOf: (ref) => {
      const { name, version, purl, notPackage } = byRef.get(ref) ?? { notPackage: "file" };
      return notPackage ? undefined : `${name ?? purl ?? ref}${version ? `@${version}` : ""}`;
    },
  };
  const roots = directDependencies(sbom, byRef, graph);
  const direct = new Set(roots);
  const paths = shortestPaths(graph, roots);
  return ({ ref }) => {
    const dependencyPath = ref === null ? undefined : paths.get(ref);
    return dependencyPath ? { direct: direct.has(ref ?? ""), dependencyPath } : {};
  };
}
