// Parses XML into elements. No entity that a document declares is expanded, and nothing outside it is fetched.
import { SaxesParser } from "saxes";
import { brokenSyntax } from "./errors.js";
import { checkNesting } from "./tree.js";

export interface XmlElement {
  /** Its name without a namespace prefix. */
  name: string;
  attributes: Record<string, string | undefined>;
  children: XmlElement[];
  text: string;
  line: number;
}

/** Returns a document's root element. */
export function parseXml(text: string): XmlElement {
  const parser = new SaxesParser();
  const top: XmlElement = { name: "", attributes: {}, children: [], text: "", line: 0 };
  const open = [top];
  const addText = (characters: string): void => {
    (open.at(-1) ?? top).text += characters;
  };
  parser.on("opentag", ({ name, attributes }) => {
    const element = { name: name.slice(name.indexOf(":") + 1), attributes, children: [], text: "", line: parser.line };
    open.at(-1)?.children.push(element);
    checkNesting(open.length);
    open.push(element);
  });
  parser.on("closetag", () => open.pop());
  parser.on("text", addText);
  parser.on("cdata", addText);
  parser.on("error", ({ message }) => {
    // Maven allows HTML's entities in people's names, and a comment before the declaration. An entity stays as written.
    if (/undefined entity|XML declaration must be at the start/.test(message)) return;
    throw brokenSyntax("XML", parser.line);
  });
  parser.write(text).close();
  return top.children[0] ?? top;
}

/** Returns the elements that a path of names leads to. */
export function elementsAt(element: XmlElement | undefined, ...path: string[]): XmlElement[] {
  return path.reduce(
    (parents, name) => parents.flatMap(({ children }) => children.filter((child) => child.name === name)),
    element ? [element] : [],
  );
}

/** Returns the trimmed text of the first element at a path, or undefined if there is none or it is empty. */
export function textAt(element: XmlElement | undefined, ...path: string[]): string | undefined {
  const text = elementsAt(element, ...path)[0]?.text.trim();
  return text === "" ? undefined : text;
}
