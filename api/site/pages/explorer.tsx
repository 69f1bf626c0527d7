import { text } from "../../../domain/common/json.js";
import { shorten } from "../../../domain/common/text.js";
import type { GraphNode } from "../../../domain/relations/graph.js";
import { readDocument } from "../../../features/cves/stored/read.js";
import { readRelations } from "../../../features/relations/index.js";
import { isRelationId } from "../../../features/relations/roots.js";
import type { ReadContext } from "../../../features/status/coverage.js";
import { queryParser } from "../../http/validation.js";
import { RelationsQuery, requireRoot } from "../../routes/relations.js";
import { definePage } from "../page.js";
import { attributePath, Choice, IdLink, packagePath, spaced, Table } from "../parts.js";
import { hasPage } from "../stored-ids.js";
import { weaknessPage } from "./weakness.js";

const parseRelations = queryParser({ query: RelationsQuery });

/** Each kind of node, with its name in the legend and the class that colours it. */
const NODE_KINDS: Record<string, [name: string, tone: string] | undefined> = {
  cve: ["CVE", "critical"],
  advisory: ["advisory", "high"],
  distribution_notice: ["distribution's notice", "medium"],
  package: ["package", "low"],
  pkgset_attribute: ["Nixpkgs", "good"],
  pkgset_issue: ["Nixpkgs", "good"],
};
const kindOf = (type: string): [name: string, tone: string] => NODE_KINDS[type] ?? ["other", "unknown"];
const relationName = (type: string): string => spaced(type.replace("pkgset", "Nixpkgs"));

function pathOfNode(context: ReadContext, { type, key, url, name, ecosystem }: GraphNode): string | null {
  if (type === "package") return packagePath(String(name), String(ecosystem));
  if (type === "pkgset_attribute") return attributePath(key);
  if (type === "cwe") return `/explore/${key}`;
  if (type !== "cve" && type !== "advisory" && type !== "distribution_notice") return text(url);
  if (!hasPage(context, key)) return null;
  const hasGraph = type === "cve" ? readDocument(context.generation, key) !== null : isRelationId(key);
  return hasGraph
    ? `/explore/${encodeURIComponent(key)}`
    : `/${type === "cve" ? "cve" : "advisory"}/${encodeURIComponent(key)}`;
}

export const explorerPage = definePage(
  { path: "/explore/*id", cacheSeconds: 300 },
  async ({ params: { id = "" }, query, context, services }) => {
    const start = await requireRoot(context, services, id);
    if (start.node.type === "cwe") return weaknessPage(context, start.node, query);
    const limits = parseRelations(() => query) as { depth: number; limit: number };
    const graph = readRelations(context, start, limits, "");
    const nodes = new Map(
      graph.nodes.map((node) => [
        node.id,
        {
          id: node.id,
          type: node.type,
          label: shorten(node.label, 120),
          tone: kindOf(node.type)[1],
          href: pathOfNode(context, node),
        },
      ]),
    );
    const cell = (nodeId: string) => {
      const { href, label } = nodes.get(nodeId) ?? {};
      return href ? <a href={href}>{label}</a> : label;
    };
    const [root] = graph.nodes;
    const elements = [
      ...nodes.values(),
      ...graph.edges.map(({ from, to, type }) => ({ source: from, target: to, type, label: relationName(type) })),
    ].map((data) => ({ data }));
    return {
      title: `Relations of ${root?.label ?? id}`,
      scripts: ["cytoscape.js", "explorer.js"],
      body: (
        <>
          <h1>Relations of {root && /^(cve|advisory):/.test(root.id) ? <IdLink id={root.key} /> : root?.label}</h1>
          <form class="row">
            <Choice name="depth" label="Depth" options={{ 1: "1", 2: "2" }} chosen={String(graph.depth)} />
            <Choice
              name="limit"
              label="Neighbours"
              options={{ 10: "10", 25: "25", 100: "100" }}
              chosen={String(graph.limit)}
            />
            <button>Draw</button>
            <a href={graph.links.mermaid}>Mermaid</a>
          </form>
          {graph.truncated && (
            <p class="muted">
              At most {graph.limit} neighbours are shown for each relation, and some are left out. The page of each
              record lists more.
            </p>
          )}
          <p class="row legend">
            {[...new Map(graph.nodes.map(({ type }) => kindOf(type)))].map(([name, tone]) => (
              <span class={tone}>● {name}</span>
            ))}
          </p>
          <div
            id="graph"
            hidden
            role="img"
            aria-label="The graph. The table below lists the same relations."
            data-elements={JSON.stringify(elements)}
          />
          <Table
            label="Relations"
            headings={["From", "Relation", "To"]}
            rows={graph.edges.map(({ from, type, to }) => [cell(from), relationName(type), cell(to)])}
            fold={30}
            empty="No stored record relates to it."
          />
        </>
      ),
    };
  },
);
