// Draws the relations. The graph is as tall as it needs to be and never moves, so the page scrolls over it as usual.
const NARROW = 640;
const MARGIN = 16;
const INDENT = 22;

/** @typedef {{ node: import("cytoscape").NodeSingular, edge?: import("cytoscape").EdgeSingular, depth: number }} Row */

/**
 * Returns the nodes in the order of an outline: each one is followed by those that it is the first to lead to.
 * @param {import("cytoscape").Core} graph @returns {Row[]}
 */
function outlineOf(graph) {
  /** @type {Map<string | undefined, Row[]>} */
  const children = new Map();
  graph.elements().bfs({
    root: graph.nodes().first(),
    visit: (node, edge, parent, _index, depth) => {
      const above = depth === 0 ? undefined : parent.id();
      children.set(above, [...(children.get(above) ?? []), { node, edge, depth }]);
    },
  });
  /** @type {(parent?: string) => Row[]} */
  const below = (parent) => (children.get(parent) ?? []).flatMap((row) => [row, ...below(row.node.id())]);
  return below();
}

/**
 * Gives every node a row of its own, so that no labels overlap. On a wide screen the relation is written on its edge.
 * On a narrow one there is no room for that, so it goes below the node's name.
 * @param {import("cytoscape").Core} graph @param {HTMLElement} container
 */
function arrange(graph, container) {
  const width = container.clientWidth;
  const isNarrow = width < NARROW;
  const [rowHeight, step] = isNarrow ? [42, INDENT] : [28, 170];
  const rows = outlineOf(graph);
  graph.edges().style({ display: "none" });
  for (const [at, { node, edge, depth }] of rows.entries()) {
    const x = MARGIN + depth * step;
    const letters = Math.floor((width - x - MARGIN) / 7.5);
    const [name, relation] = [String(node.data("label")), edge ? String(edge.data("label")) : ""];
    const fitting = name.length > letters ? `${name.slice(0, letters - 1)}…` : name;
    node.position({ x, y: MARGIN / 2 + (at + 0.5) * rowHeight });
    node.style({ label: isNarrow && edge ? `${fitting}\n${relation}` : fitting });
    // An edge may point at its parent. It is drawn down from the parent either way, and its arrow keeps its direction.
    const end = edge?.target().same(node) ? "target" : "source";
    edge?.style({
      display: "element",
      "taxi-direction": end === "target" ? "downward" : "horizontal",
      "taxi-turn": "100%",
      [`${end}-label`]: isNarrow ? "" : relation,
    });
  }
  container.style.height = `${rows.length * rowHeight + MARGIN}px`;
  graph.resize();
}

const container = document.querySelector("#graph");
if (container instanceof HTMLElement) {
  const { cytoscape } = /** @type {{ cytoscape: typeof import("cytoscape") }} */ (/** @type {unknown} */ (window));
  /** @param {string} name */
  const colour = (name) => getComputedStyle(container).getPropertyValue(`--${name}`);
  /** @type {unknown} */
  const elements = JSON.parse(container.dataset.elements ?? "[]");
  const onPanel = { "text-background-color": colour("panel"), "text-background-opacity": 1 };
  container.hidden = false;
  const graph = cytoscape({
    container,
    elements: /** @type {import("cytoscape").ElementDefinition[]} */ (elements),
    layout: { name: "null" },
    userZoomingEnabled: false,
    userPanningEnabled: false,
    boxSelectionEnabled: false,
    autoungrabify: true,
    style: [
      {
        selector: "node",
        style: {
          "text-halign": "right",
          "text-valign": "center",
          "text-wrap": "wrap",
          "text-justification": "left",
          "text-margin-x": 5,
          "text-events": "yes",
          width: 14,
          height: 14,
          "font-size": 13,
          color: colour("text"),
          "background-color": (node) => colour(String(node.data("tone"))),
        },
      },
      {
        selector: "edge",
        style: {
          ...onPanel,
          width: 1,
          "curve-style": "taxi",
          "taxi-turn-min-distance": 0,
          "source-text-offset": 80,
          "target-text-offset": 80,
          "font-size": 12,
          color: colour("muted"),
          "target-arrow-shape": "vee",
          "line-color": colour("muted"),
          "target-arrow-color": colour("muted"),
        },
      },
    ],
  });
  arrange(graph, container);
  addEventListener("resize", () => arrange(graph, container));
  graph.on("tap", "node", (/** @type {import("cytoscape").EventObjectNode} */ { target }) => {
    /** @type {unknown} */
    const href = target.data("href");
    if (typeof href === "string") location.assign(href);
  });
}
