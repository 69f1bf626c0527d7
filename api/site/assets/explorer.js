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
  cytoscape({
    container,
    elements: /** @type {import("cytoscape").ElementDefinition[]} */ (elements),
    layout: { name: "cose", animate: false, nodeDimensionsIncludeLabels: true, idealEdgeLength: () => 70 },
    maxZoom: 1.5,
    style: [
      {
        selector: "node",
        style: {
          label: "data(label)",
          width: 14,
          height: 14,
          "font-size": 11,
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
  }).on("tap", "node", (/** @type {import("cytoscape").EventObjectNode} */ { target }) => {
    /** @type {unknown} */
    const href = target.data("href");
    if (typeof href === "string") location.assign(href);
  });
}
