import { text } from "../../../domain/common/json.js";
import { shorten } from "../../../domain/common/text.js";
import type { GraphNode } from "../../../domain/relations/graph.js";
import { readRelations } from "../../../features/relations/index.js";
import { queryParser } from "../../http/validation.js";
import { RelationsQuery, requireRoot } from "../../routes/relations.js";
import { definePage } from "../page.js";
import { attributePath, Choice, IdLink, packagePath, spaced, Table } from "../parts.js";

const parseRelations = queryParser({ query: RelationsQuery });

function pathOfNode({ type, key, url, name, ecosystem }: GraphNode): string | null {
  if (type === "package") return packagePath(String(name), String(ecosystem));
  if (type === "pkgset_attribute") return attributePath(key);
  return type === "cve" || type === "advisory" || type === "distribution_notice"
    ? `/explore/${encodeURIComponent(key)}`
    : text(url);
}

export const explorerPage = definePage(
  { path: "/explore/*id", cacheSeconds: 300 },
  async ({ params: { id = "" }, query, context, services }) => {
    const start = await requireRoot(context, services, id);
    const limits = parseRelations(() => query) as { depth: number; limit: number };
    const graph = readRelations(context, start, limits, "");
    const nodes = new Map(
      graph.nodes.map((node) => [
        node.id,
        {
          id: node.id,
          type: node.type,
          label: shorten(node.label, 120),
          short: shorten(node.label, 40),
          href: pathOfNode(node),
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
      ...graph.edges.map(({ from, to, type }) => ({ source: from, target: to, type })),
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
          {graph.truncated && <p class="muted">Some neighbours are left out, to keep within the limits.</p>}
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
            rows={graph.edges.map(({ from, type, to }) => [cell(from), spaced(type), cell(to)])}
            fold={30}
            empty="No stored record relates to it."
          />
        </>
      ),
    };
  },
);
