import { printable, shorten } from "../common/text.js";
import type { GraphEdge, GraphNode } from "./graph.js";

const SHAPES: Record<GraphNode["type"], [string, string]> = {
  cve: ["([", "])"],
  advisory: ["[", "]"],
  distribution_notice: ["[", "]"],
  package: ["[[", "]]"],
  product: ["[[", "]]"],
  cwe: ["{{", "}}"],
  pkgset_issue: ["[/", "/]"],
  pkgset_attribute: ["[/", "/]"],
};

/** Writes all but plain characters as entities, so that no text can end a label or start a directive. */
function escapeLabel(label: string): string {
  return (
    shorten(printable(label), 120).replace(
      /[^\p{L}\p{N} .,@/+-]/gu,
      (character) => `#${character.codePointAt(0) ?? 32};`,
    ) || " "
  );
}

const escapeComment = (words: string): string => words.replace(/[^\p{L}\p{N} .,:@/_+-]/gu, " ");

export function toMermaid(graph: {
  nodes: GraphNode[];
  edges: GraphEdge[];
  notExpanded: { id: string; reason: string }[];
  failures: { source: string; reason: string }[];
}): string {
  const names = new Map(graph.nodes.map(({ id }, position) => [id, `n${position}`]));
  const lines = [
    ...graph.nodes.map(
      ({ id, type, label }) => `${names.get(id) ?? ""}${SHAPES[type].join(`"${escapeLabel(label)}"`)}`,
    ),
    ...graph.edges.map(
      ({ from, to, type }) =>
        `${names.get(from) ?? ""} ${type === "candidate_match" ? "-.->" : "-->"}|${type}| ${names.get(to) ?? ""}`,
    ),
    ...graph.notExpanded.map(({ id, reason }) => `%% not expanded ${escapeComment(id)}: ${reason}`),
    ...graph.failures.map(({ source, reason }) => `%% partial: ${source}: ${escapeComment(reason)}`),
  ];
  return `flowchart LR\n${lines.map((line) => `  ${line}\n`).join("")}`;
}
