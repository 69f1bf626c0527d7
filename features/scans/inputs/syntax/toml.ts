// Parses TOML, and finds the lines of a lock file's packages.
import { parse, TomlError } from "smol-toml";
import { type JsonObject, objects } from "../../../../domain/common/json.js";
import { MAX_NESTING } from "../../../../domain/sbom/document.js";
import { brokenSyntax } from "./errors.js";

export function parseToml(text: string): JsonObject {
  try {
    return parse(text, { maxDepth: MAX_NESTING });
  } catch (error) {
    throw brokenSyntax("TOML", error instanceof TomlError ? error.line : undefined);
  }
}

/** Returns the `[[package]]` tables of a parsed file, each with the line of its name. */
export function packageTables(root: JsonObject, text: string): { table: JsonObject; line: number | undefined }[] {
  const lines: number[] = [];
  let awaitsName = false;
  text.split("\n").forEach((line, index) => {
    const trimmed = line.trimStart();
    if (trimmed.startsWith("[[package]]")) {
      awaitsName = true;
    } else if (awaitsName && /^name ?=/.test(trimmed)) {
      lines.push(index + 1);
      awaitsName = false;
    }
  });
  return objects(root.package).map((table, index) => ({ table, line: lines[index] }));
}
