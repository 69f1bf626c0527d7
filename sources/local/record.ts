import { createRequire } from "node:module";
import { codeOf, messageOf } from "../../domain/common/errors.js";
import { isObject, objects } from "../../domain/common/json.js";
import { sortedSet } from "../../domain/common/lists.js";
import { knownEcosystem, splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { identifyOsvRecord, readOsvRecord } from "../osv/record.js";
import type { IdentifiedRecord } from "../source.js";
import { checkEntry, checkWrittenEntry, isValidName } from "./slips.js";

// The parser is loaded on first use, because every command loads the sources and few read a local advisory.
const loadYaml = (): typeof import("yaml") => createRequire(import.meta.url)("yaml") as typeof import("yaml");

const ONE_RECORD = "it is not one OSV record; put each record in a file of its own";

/** Parses JSON or YAML. Numbers stay text, since YAML would turn an unquoted version 1.10 into 1.1. */
export function parseAdvisoryFile(content: string): unknown {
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

/** Accepts an OSV record that can match a package. */
export function identifyLocalAdvisory(value: unknown): IdentifiedRecord {
  if (!isObject(value)) throw new Error(ONE_RECORD);
  const identified = identifyOsvRecord(value);
  const { affected, withdrawnAt, hasUnnamedEntry } = readOsvRecord(value);
  if (withdrawnAt !== null) return identified;
  objects(value.affected).forEach(checkWrittenEntry);
  if (affected.length === 0 || hasUnnamedEntry)
    throw new Error('each entry of "affected" needs a package with an ecosystem and a name');
  affected.forEach(checkEntry);
  return identified;
}

/** Returns the values that follow a key in JSON or YAML which may be broken. */
function valuesAfter(key: string, content: string): string[] {
  const pattern = new RegExp(`\\b${key}["']?[ \\t]*:[ \\t]*["']?([^"',}#\\r\\n]{1,200})`, "gi");
  return sortedSet([...content.matchAll(pattern)].map(([, value = ""]) => value.trim()));
}

/** More pairs than this are not worth a link each. The file then counts as being about any package. */
const MAX_GUESSES = 1000;

/** Pairs every name in an unreadable file with every ecosystem in it. Returns none if the guess may miss a package. */
export function guessPackages(content: string): { ecosystem: string; name: string }[] {
  const ecosystems = valuesAfter("ecosystem", content);
  const names = valuesAfter("name", content);
  const areKnown = ecosystems.every((ecosystem) => knownEcosystem(splitEcosystem(ecosystem).ecosystem.name));
  const isName = (name: string): boolean => ecosystems.some((one) => isValidName(name, splitEcosystem(one).ecosystem));
  const countOf = (key: string): number => content.match(new RegExp(`\\b${key}["']?[ \\t]*:`, "gi"))?.length ?? 0;
  const mayMissOne = !names.every(isName) || countOf("name") < countOf("package") || countOf("purl") > 0;
  if (!areKnown || mayMissOne || ecosystems.length * names.length > MAX_GUESSES) return [];
  return ecosystems.flatMap((ecosystem) => names.map((name) => ({ ecosystem, name })));
}
