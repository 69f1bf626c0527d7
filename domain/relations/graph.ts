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

  /** Takes up to the limit of each relation. True when a neighbour was left out. */
  link(own: string, neighbours: readonly Neighbour[]): boolean {
    let cut = false;
    for (const related of groupBy(neighbours, ({ type }) => type).values()) {
      const distinct = [...groupBy(related, ({ id }) => id).values()]
        .flatMap((same) => same.slice(0, 1))
        .filter(({ id }) => id !== own);
      cut ||= distinct.length > this.limit;
      for (const { type, source, id: other, node, inward, fixedVersion } of distinct.slice(0, this.limit)) {
        const [from, to] = inward ? [other, own] : [own, other];
        const id = `${type}|${from}|${to}`;
        if (this.edges.has(id)) continue;
        if (this.edges.size >= MAX_EDGES || (this.nodes.size >= MAX_NODES && !this.nodes.has(other))) {
          cut = true;
          continue;
        }
        if (!this.nodes.has(other)) this.nodes.set(other, node());
        this.edges.set(id, { id, type, from, to, source, fixedVersion });
      }
    }
    this.truncated ||= cut;
    return cut;
  }
}
