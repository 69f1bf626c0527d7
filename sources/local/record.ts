import { isObject, objects } from "../../domain/common/json.js";
import { sortedSet } from "../../domain/common/lists.js";
import { knownEcosystem, splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { ONE_RECORD } from "../formats/yaml-record.js";
import { identifyOsvRecord, readOsvRecord } from "../osv/record.js";
import type { IdentifiedRecord } from "../source.js";
import { checkEntry, checkWrittenEntry, isValidName } from "./slips.js";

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
