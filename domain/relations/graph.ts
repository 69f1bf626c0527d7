// Builds a graph of CVEs and the things related to them, within limits on its size.
import { groupBy } from "../common/lists.js";

export const NODE_TYPES = [
  "cve",
  "advisory",
  "distribution_notice",
  "package",
  "product",
  "cwe",
  "pkgset_issue",
  "pkgset_attribute",
] as const;
export const EDGE_TYPES = [
  "alias_of",
  "upstream_of",
  "fixes",
  "affects",
  "replaced_by",
  "weakness",
  "tracked_by",
  "candidate_match",
  "maps_to",
] as const;

export interface GraphNode {
  id: string;
  type: (typeof NODE_TYPES)[number];
  key: string;
  label: string;
  [detail: string]: unknown;
}

export interface GraphEdge {
  id: string;
  type: (typeof EDGE_TYPES)[number];
  from: string;
  to: string;
  source: string;
  fixedVersion?: string;
}

/** An edge from or to the node that is being expanded. The neighbour is built only if there is room for it. */
export interface Neighbour {
  type: GraphEdge["type"];
  source: string;
  id: string;
  node: () => GraphNode;
  inward?: boolean;
  fixedVersion?: string;
}

const MAX_NODES = 300;
const MAX_EDGES = 600;

export function graphNode(type: GraphNode["type"], key: string, label: string, details: object = {}): GraphNode {
  return { id: `${type === "distribution_notice" ? "advisory" : type}:${key}`, type, key, label, ...details };
}

export function towards(
  type: Neighbour["type"],
  source: string,
  node: GraphNode,
  more: Partial<Neighbour> = {},
): Neighbour {
  return { type, source, id: node.id, node: () => node, ...more };
}

export class Graph {
  readonly nodes = new Map<string, GraphNode>();
  readonly edges = new Map<string, GraphEdge>();
  truncated = false;

  constructor(
    readonly root: GraphNode,
    private readonly limit: number,
  ) {
    this.nodes.set(root.id, root);
  }

  /** Connects a node to its neighbours, up to `limit` for each type of edge. Returns true if any was left out. */
  link(nodeId: string, neighbours: readonly Neighbour[]): boolean {
    let isTruncated = false;
    for (const ofOneType of groupBy(neighbours, ({ type }) => type).values()) {
      const distinct = [...groupBy(ofOneType, ({ id }) => id).values()]
        .flatMap((same) => same.slice(0, 1))
        .filter(({ id }) => id !== nodeId);
      if (distinct.length > this.limit) isTruncated = true;
      for (const neighbour of distinct.slice(0, this.limit)) {
        if (!this.addEdge(nodeId, neighbour)) isTruncated = true;
      }
    }
    this.truncated ||= isTruncated;
    return isTruncated;
  }

  /** Adds an edge and its neighbour, unless they are there already. Returns false if the graph has no room. */
  private addEdge(nodeId: string, neighbour: Neighbour): boolean {
    const { type, source, inward, fixedVersion } = neighbour;
    const from = inward ? neighbour.id : nodeId;
    const to = inward ? nodeId : neighbour.id;
    const id = `${type}|${from}|${to}`;
    if (this.edges.has(id)) return true;
    const isNewNode = !this.nodes.has(neighbour.id);
    if (this.edges.size >= MAX_EDGES || (isNewNode && this.nodes.size >= MAX_NODES)) return false;
    if (isNewNode) this.nodes.set(neighbour.id, neighbour.node());
    this.edges.set(id, { id, type, from, to, source, fixedVersion });
    return true;
  }
}
