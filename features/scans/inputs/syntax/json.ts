// Parses JSON with its line numbers. Comments and trailing commas are allowed.
import { visit } from "jsonc-parser";
import { BadInput } from "../../../../domain/common/errors.js";
import { isObject, type JsonObject } from "../../../../domain/common/json.js";
import { brokenSyntax } from "./errors.js";
import { checkNesting, emptyObject, type Tree } from "./tree.js";

export function parseJson(text: string): Tree {
  const lines = new Map<unknown, number>();
  const top: unknown[] = [];
  const open: (JsonObject | unknown[])[] = [top];
  let key = "";
  let keyLine = 0;

  const add = (value: unknown): void => {
    const parent = open.at(-1) ?? top;
    if (Array.isArray(parent)) parent.push(value);
    else parent[key] = value;
  };
  const begin = (value: JsonObject | unknown[], line: number): void => {
    lines.set(value, (Array.isArray(open.at(-1)) ? line : keyLine) + 1);
    add(value);
    checkNesting(open.length);
    open.push(value);
  };
  visit(
    text,
    {
      onObjectBegin: (_offset, _length, line) => begin(emptyObject(), line),
      onArrayBegin: (_offset, _length, line) => begin([], line),
      onObjectEnd: () => open.pop(),
      onArrayEnd: () => open.pop(),
      onLiteralValue: add,
      onObjectProperty: (name, _offset, _length, line) => {
        key = name;
        keyLine = line;
      },
      onError: (_code, _offset, _length, line) => {
        throw brokenSyntax("JSON", line + 1);
      },
    },
    { allowTrailingComma: true },
  );
  const [root] = top;
  if (!isObject(root)) throw new BadInput("malformed", "It is not a JSON object.");
  return { root, lineOf: (value) => lines.get(value) };
}
