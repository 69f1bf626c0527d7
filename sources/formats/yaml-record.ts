import { createRequire } from "node:module";
import { codeOf, messageOf } from "../../domain/common/errors.js";

// The parser is loaded on first use, because every command loads the sources and few read YAML.
const loadYaml = (): typeof import("yaml") => createRequire(import.meta.url)("yaml") as typeof import("yaml");

export const ONE_RECORD = "it is not one OSV record; put each record in a file of its own";

/** Parses JSON or YAML. Numbers stay text, since YAML would turn an unquoted version 1.10 into 1.1. */
export function parseYamlRecord(content: string): unknown {
  const options = {
    schema: "failsafe",
    customTags: ["null" as const, "bool" as const],
    merge: true,
    logLevel: "error" as const,
  };
  try {
    // A file may end in the line that would start another document.
    return loadYaml().parse(content.replace(/\n---\s*$/, "\n"), options);
  } catch (error) {
    if (codeOf(error) === "MULTIPLE_DOCS") throw new Error(ONE_RECORD, { cause: error });
    const [firstLine = ""] = messageOf(error).split("\n");
    throw new Error(`it is not JSON or YAML: ${firstLine.replace(/:$/, "")}`, { cause: error });
  }
}
