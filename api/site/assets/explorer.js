const ROW_HEIGHT = 26;

/**
 * Lays out the graph with a column for each step from the root and a row for each node, so that no labels overlap.
 * @param {import("cytoscape").Core} graph @param {HTMLElement} container
 */
function arrange(graph, container) {
  /** @type {import("cytoscape").NodeSingular[][]} */
  const columns = [];
  graph.elements().bfs({
    root: graph.nodes().first(),
    visit: (node, _edge, _from, _index, depth) => void (columns[depth] ??= []).push(node),
  });
  const height = ROW_HEIGHT * Math.max(4, ...columns.map((column) => column.length));
  const step = Math.min(420, Math.max(130, (container.clientWidth - 300) / Math.max(1, columns.length - 1)));
  for (const [depth, column] of columns.entries())
    for (const [row, node] of column.entries())
      node.position({ x: 20 + depth * step, y: 10 + ((row + 0.5) * height) / column.length });
  container.style.height = `${height + 20}px`;
  graph.resize();
}

const container = document.querySelector("#graph");
if (container instanceof HTMLElement) {
  const { cytoscape } = /** @type {{ cytoscape: typeof import("cytoscape") }} */ (/** @type {unknown} */ (window));
  /** @param {string} name */
  const colour = (name) => getComputedStyle(container).getPropertyValue(`--${name}`);
  const tones = {
    cve: "critical",
    advisory: "high",
    distribution_notice: "medium",
    package: "link",
    pkgset_attribute: "good",
    pkgset_issue: "good",
  };
  /** @type {unknown} */
  const elements = JSON.parse(container.dataset.elements ?? "[]");
  container.hidden = false;
  const graph = cytoscape({
    container,
    elements: /** @type {import("cytoscape").ElementDefinition[]} */ (elements),
    layout: { name: "null" },
    userZoomingEnabled: false,

    style: [
      {
        selector: "node",
        style: {
          label: "data(short)",
          "text-halign": "right",
          "text-valign": "center",
          "text-margin-x": 5,
          "text-events": "yes",
          "text-background-color": colour("panel"),
          "text-background-opacity": 1,
          width: 14,
          height: 14,
          "font-size": 13,
          color: colour("text"),
          "background-color": colour("muted"),
        },
      },
      ...Object.entries(tones).map(([type, tone]) => ({
        selector: `node[type = "${type}"]`,
        style: { "background-color": colour(tone) },
      })),
      {
        selector: "edge",
        style: {
          width: 1,
          "curve-style": "bezier",
          "target-arrow-shape": "vee",
          "line-color": colour("line"),
          "target-arrow-color": colour("line"),
        },
      },
    ],
  });
  arrange(graph, container);
  graph.on("tap", "node", (/** @type {import("cytoscape").EventObjectNode} */ { target }) => {
    /** @type {unknown} */
    const href = target.data("href");
    if (typeof href === "string") location.assign(href);
  });
}
