// Parses yarn.lock. Yarn classic has a syntax of its own, and Berry writes a subset of YAML with the same layout.
import { badLine } from "../format.js";

export interface YarnEntry {
  /** The requests, as `name@range`, that the entry satisfies. */
  requests: string[];
  line: number;
  fields: Map<string, string>;
  dependencies: [name: string, range: string][];
}

const DEPENDENCY_SECTIONS = ["dependencies", "optionalDependencies"];

const unquoted = (text: string): string => text.replace(/^["']|["']$/g, "");

/** Splits `key value` or `key: value`, either of which may be quoted. */
function splitField(text: string): [key: string, value: string] {
  const keyEnd = text.startsWith('"') ? text.indexOf('"', 1) + 1 : text.search(/[: ]|$/);
  const written = text.slice(keyEnd).replace(/^:/, "").trim();
  const valueEnd = written.startsWith('"') ? written.indexOf('"', 1) + 1 : written.search(/ #|$/);
  return [unquoted(text.slice(0, keyEnd)), unquoted(written.slice(0, valueEnd))];
}

function newEntry(header: string, line: number): YarnEntry {
  const requests = header.split(", ").map((request) => unquoted(request.trim()));
  return { requests, line, fields: new Map(), dependencies: [] };
}

export function parseYarnLock(text: string): YarnEntry[] {
  const entries: YarnEntry[] = [];
  let section = "";
  let fieldIndent = 0;
  text.split("\n").forEach((written, index) => {
    // YAML writes a very long key as `? key`, with its first field after a colon on the next line.
    const line = written.startsWith(": ") ? ` ${written.slice(1)}` : written;
    const content = line.trim();
    if (content === "" || content.startsWith("#")) return;
    const indent = line.length - line.trimStart().length;
    if (indent === 0) {
      const header = content.startsWith("? ") ? content.slice(2) : /^(.*):(?: #.*)?$/.exec(content)?.[1];
      if (header === undefined) throw badLine(index + 1, line);
      entries.push(newEntry(header, index + 1));
      fieldIndent = 0;
      return;
    }
    const entry = entries.at(-1);
    if (!entry) throw badLine(index + 1, line);
    const [key, value] = splitField(content);
    fieldIndent ||= indent;
    if (indent <= fieldIndent) {
      entry.fields.set(key, value);
      section = key;
    } else if (DEPENDENCY_SECTIONS.includes(section)) {
      entry.dependencies.push([key, value]);
    }
  });
  return entries;
}
