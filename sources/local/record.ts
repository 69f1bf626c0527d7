import { createRequire } from "node:module";
import { messageOf } from "../../domain/common/errors.js";
import { isObject } from "../../domain/common/json.js";
import { sortedSet } from "../../domain/common/lists.js";
import { shorten } from "../../domain/common/text.js";
import { knownEcosystem, splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { identifyOsvRecord, readOsvRecord } from "../osv/record.js";
import type { IdentifiedRecord } from "../source.js";

// The parser is loaded on first use, because every command loads the sources and few read a local advisory.
const loadYaml = (): typeof import("yaml") => createRequire(import.meta.url)("yaml") as typeof import("yaml");

/** Parses JSON or YAML. Numbers stay text, since YAML would turn an unquoted version 1.10 into 1.1. */
export function parseAdvisoryFile(content: string): unknown {
  const options = {
    schema: "failsafe",
    customTags: ["null" as const, "bool" as const],
    merge: true,
    logLevel: "error" as const,
  };
  try {
    return loadYaml().parse(content, options);
  } catch (error) {
    const [firstLine = ""] = messageOf(error).split("\n");
    throw new Error(`it is not JSON or YAML: ${firstLine.replace(/:$/, "")}`, { cause: error });
  }
}

/**
 * Accepts an OSV record that can match a package. A slip in a file that a person wrote is refused, where a feed's would
 * be tolerated, because the advisory would otherwise match nothing and nobody would notice.
 */
export function identifyLocalAdvisory(value: unknown): IdentifiedRecord {
  if (!isObject(value)) throw new Error("it is not one OSV record; put each record in a file of its own");
  const identified = identifyOsvRecord(value);
  const { affected, withdrawnAt, hasUnnamedEntry } = readOsvRecord(value);
  if (withdrawnAt !== null) return identified;
  if (affected.length === 0 || hasUnnamedEntry)
    throw new Error('each entry of "affected" needs a package with an ecosystem and a name');
  const unknown = affected.find(({ ecosystem }) => !knownEcosystem(splitEcosystem(ecosystem).ecosystem.name));
  if (unknown) throw new Error(`"${shorten(unknown.ecosystem, 60)}" is not an ecosystem of OSV`);
  return identified;
}

/** Returns the values that follow a key in JSON or YAML which may be broken. */
function valuesAfter(key: string, content: string): string[] {
  const pattern = new RegExp(`\\b${key}["']?[ \\t]*:[ \\t]*["']?([^"',}#\\r\\n]{1,200})`, "g");
  return sortedSet([...content.matchAll(pattern)].map(([, value = ""]) => value.trim()));
}

/** More pairs than this are not worth a link each. The file then counts as being about any package. */
const MAX_GUESSES = 1000;

/** Pairs every name in an unreadable file with every ecosystem in it. Returns none if one of those is unknown. */
export function guessPackages(content: string): { ecosystem: string; name: string }[] {
  const ecosystems = valuesAfter("ecosystem", content);
  const names = valuesAfter("name", content);
  const areKnown = ecosystems.every((ecosystem) => knownEcosystem(splitEcosystem(ecosystem).ecosystem.name));
  if (!areKnown || ecosystems.length * names.length > MAX_GUESSES) return [];
  return ecosystems.flatMap((ecosystem) => names.map((name) => ({ ecosystem, name })));
}
