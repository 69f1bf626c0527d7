import { expect, test } from "vitest";
import { DependencyGraph } from "../../../domain/sbom/graph.js";

test.each([
  ["app>a a>lib", "a", true],
  ["app>a a>b b>lib", "a", true],
  ["app>a a>lib app>lib", "a", false],
  ["app>a app>b a>lib b>lib", "a", false],
  ["app>a app>b a>lib b>lib", "a b", true],
  ["app>a a>lib orphan>lib", "a", false],
  ["app>a a>lib lib>b b>lib", "a", true],
  ["lib>b b>lib", "a", false],
  ["app>a lib>lib", "a", false],
  ["a>app app>lib", "a", false],
])("in %s, every path to lib leads through [%s]: %s", (edges, waypoints, expected) => {
  const graph = new DependencyGraph(edges.split(" ").map((edge) => edge.split(">")));
  expect(graph.everyPathPasses("lib", new Set(waypoints.split(" ")), new Set(["app"]))).toBe(expected);
});
