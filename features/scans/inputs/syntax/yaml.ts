// Parses YAML with its line numbers. Every scalar stays text, so that the version 1.10 does not become 1.1.
import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments } from "yaml";
import { BadInput } from "../../../../domain/common/errors.js";
import { type JsonObject, object } from "../../../../domain/common/json.js";
import { counted, shorten } from "../../../../domain/common/text.js";
import { brokenSyntax } from "./errors.js";
import { checkNesting, emptyObject, type Tree } from "./tree.js";

/** The parser takes about a hundred times a file's size in memory. */
const MAX_CHARACTERS = 8 << 20;
/** Each value takes about a kilobyte while it is parsed, however short it is. */
const MAX_VALUES = 600_000;
/** Aliases share their value, so they take no memory. Readers still visit each use, so the uses are limited. */
const MAX_ALIASED_VALUES = 1_000_000;

export interface YamlTree extends Tree {
  /** Returns the line of a key whose value is text. */
  lineOfKey: (map: JsonObject, key: string) => number | undefined;
}

/** Turns one document's nodes into plain values. */
class Converter {
  readonly lines = new Map<unknown, number>();
  readonly keyLines = new Map<JsonObject, Map<string, number>>();
  private readonly anchors = new Map<string, { value: unknown; size: number }>();
  private values = 0;
  private aliasedValues = 0;

  constructor(private readonly counter: LineCounter) {}

  convert(node: unknown, depth: number): unknown {
    if (isAlias(node)) return this.resolve(node.source);
    checkNesting(depth);
    const valuesBefore = this.values++;
    const value = this.valueOf(node, depth);
    if (isNode(node) && node.anchor) this.anchors.set(node.anchor, { value, size: this.values - valuesBefore });
    return value;
  }

  private resolve(name: string): unknown {
    const anchor = this.anchors.get(name);
    if (!anchor) throw new BadInput("malformed", `Its alias *${shorten(name, 40)} has no anchor.`);
    this.values += anchor.size;
    this.aliasedValues += anchor.size;
    if (this.aliasedValues > MAX_ALIASED_VALUES)
      throw new BadInput("too_large", `Its aliases stand for more than ${counted(MAX_ALIASED_VALUES, "value")}.`);
    return anchor.value;
  }

  private valueOf(node: unknown, depth: number): unknown {
    if (isSeq(node)) return node.items.map((item) => this.convert(item, depth + 1));
    if (!isMap(node)) return isScalar(node) ? node.value : null;
    const map = emptyObject();
    const keyLines = new Map<string, number>();
    this.keyLines.set(map, keyLines);
    for (const { key, value } of node.items) {
      if (!isScalar(key)) continue;
      const name = String(key.value);
      const { line } = this.counter.linePos(key.range?.[0] ?? 0);
      const converted = this.convert(value, depth + 1);
      map[name] = converted;
      if (typeof converted === "string") keyLines.set(name, line);
      else this.lines.set(converted, line);
    }
    return map;
  }
}

/** Refuses a file with too many values. Each starts a line, or follows a comma, a bracket or a list's hyphen. */
function checkValueCount(text: string): void {
  const separators = /[\n,[{]|[-?] /g;
  for (let values = 0; separators.test(text); values++)
    if (values > MAX_VALUES)
      throw new BadInput("too_large", `It is YAML with more than ${counted(MAX_VALUES, "value")}.`);
}

/** Returns a tree for each document of a file. */
export function parseYaml(text: string): YamlTree[] {
  if (text.length > MAX_CHARACTERS)
    throw new BadInput("too_large", `It is YAML of more than ${MAX_CHARACTERS >> 20} MiB.`);
  checkValueCount(text);
  const lineCounter = new LineCounter();
  // The check for repeated keys takes time by the square of their number.
  const options = { lineCounter, schema: "failsafe", uniqueKeys: false, prettyErrors: false };
  return parseAllDocuments(text, options).map(({ errors: [error], contents }) => {
    if (error) throw brokenSyntax("YAML", lineCounter.linePos(error.pos[0]).line);
    const converter = new Converter(lineCounter);
    return {
      root: object(converter.convert(contents, 0)),
      lineOf: (value) => converter.lines.get(value),
      lineOfKey: (map, key) => converter.keyLines.get(map)?.get(key),
    };
  });
}
