// The rules of docs/architecture.md, each with an example that shows that it can fail.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import ts from "typescript";
import { describe, expect, test } from "vitest";
import { BUILDERS } from "../features/builders.js";
import { SCHEMA } from "../features/schema.js";
import { SOURCE_NAMES } from "../sources/registry.js";
import { TIMELINES } from "../warehouse/ledger/datasets.js";

const ROOT = join(import.meta.dirname, "..");

const MAY_IMPORT = {
  domain: [],
  sources: ["domain"],
  buckets: ["domain"],
  warehouse: ["domain", "sources", "buckets"],
  features: ["domain", "sources", "buckets", "warehouse"],
  activities: ["domain", "sources", "buckets", "warehouse", "features"],
  workflows: ["domain"],
  api: ["domain", "sources", "buckets", "warehouse", "features"],
  cli: ["domain", "sources", "buckets", "warehouse", "features", "activities", "workflows", "api"],
};
/** Workflows also name the types that activities take and return. */
const MAY_IMPORT_TYPES = {
  workflows: ["activities", "warehouse", "buckets", "@temporalio/client"],
  api: ["workflows"],
};
/** Some folders may use only packages that do no I/O. */
const ONLY_PACKAGES = {
  domain: ["node:crypto", "ae-cvss-calculator", "lru-cache", "packageurl-js", "tldts"],
  workflows: ["@temporalio/workflow"],
};

/** Returns every node of a file's syntax tree. Comments are not among them. */
function nodesOf(file, code) {
  const nodes = [];
  const visit = (node) => {
    nodes.push(node);
    ts.forEachChild(node, visit);
  };
  visit(ts.createSourceFile(file, code, ts.ScriptTarget.Latest));
  return nodes;
}

function importIn(node) {
  if ((ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) && node.moduleSpecifier)
    return { target: node.moduleSpecifier.text, typeOnly: Boolean(node.isTypeOnly || node.importClause?.isTypeOnly) };
  if (ts.isImportTypeNode(node)) return { target: node.argument.literal.text, typeOnly: true };
  if (ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword)
    return { target: node.arguments[0].text, typeOnly: false };
  return [];
}

const withoutExtension = (path) => path.replace(/\.(js|tsx?)$/, "");

/** Parses a file. The `path` of an import is null for a package. */
function parse(file, code) {
  const nodes = nodesOf(file, code);
  const imports = nodes.flatMap(importIn).map((found) => ({
    ...found,
    path: found.target.startsWith(".") ? withoutExtension(join(dirname(file), found.target)) : null,
  }));
  return { file, nodes, imports };
}

const FILES = Object.keys(MAY_IMPORT).flatMap((folder) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => parse(join(folder, name), readFileSync(join(ROOT, folder, name), "utf8"))),
);
const filesIn = (folder) => FILES.filter(({ file }) => file.startsWith(folder + sep));

describe("imports between folders", () => {
  function forbiddenImports({ file, imports }) {
    const [folder] = file.split(sep);
    const isAllowed = ({ target, path, typeOnly }) => {
      const other = path?.split(sep)[0] ?? target;
      if (other === folder || (typeOnly && MAY_IMPORT_TYPES[folder]?.includes(other))) return true;
      if (path === null) return ONLY_PACKAGES[folder]?.includes(target) ?? true;
      return MAY_IMPORT[folder].includes(other);
    };
    return imports.filter((found) => !isAllowed(found)).map(({ target }) => `${file} imports ${target}`);
  }

  test.each(Object.keys(MAY_IMPORT))("%s imports only what it may", (folder) => {
    expect(filesIn(folder).length).toBeGreaterThan(0);
    expect(filesIn(folder).flatMap(forbiddenImports)).toEqual([]);
  });

  test.each([
    ["domain/a.ts", 'import { readFile } from "node:fs";'],
    ["domain/a.ts", 'export * from "../buckets/storage/keys.js";'],
    ["workflows/a.ts", 'import { createActivities } from "../activities/index.js";'],
    ["warehouse/a.ts", 'await import("../features/schema.js");'],
    ["api/a.ts", 'import type { Run } from "../cli/main.js";'],
  ])("the rule catches %s with %s", (file, code) => expect(forbiddenImports(parse(file, code))).toHaveLength(1));

  test("every compiled folder has a rule", () => {
    const { include } = JSON.parse(readFileSync(join(ROOT, "tsconfig.json"), "utf8"));
    expect(include.sort()).toEqual(Object.keys(MAY_IMPORT).sort());
  });
});

describe("import circles", () => {
  function circlesAmong(files) {
    const importsByFile = new Map(files.map(({ file, imports }) => [withoutExtension(file), imports]));
    const visited = new Set();
    const circles = [];
    const visit = (path, trail) => {
      if (trail.includes(path)) circles.push([...trail.slice(trail.indexOf(path)), path].join(" > "));
      if (visited.has(path)) return;
      visited.add(path);
      for (const found of importsByFile.get(path) ?? []) if (found.path) visit(found.path, [...trail, path]);
    };
    for (const path of importsByFile.keys()) visit(path, []);
    return circles;
  }

  test("no files import each other in a circle", () => expect(circlesAmong(FILES)).toEqual([]));

  test("the rule catches a circle of types", () => {
    const files = [
      parse("api/a.ts", 'import { b } from "./b.js";'),
      parse("api/b.tsx", 'export * from "./c.js";'),
      parse("api/c.ts", 'type A = import("./a.js").A;'),
    ];
    expect(circlesAmong(files)).toEqual(["api/a > api/b > api/c > api/a"]);
  });
});

describe("the names of sources", () => {
  /** These are no ordinary words, so they also name their source as part of an identifier. */
  const PROPER_NAMES = ["cvelist", "nvd", "osv", "nixpkgs", "repology"];
  /** In the matcher, `kev` and `epss` are facts about a finding, whichever source states them. */
  const PROPER_NAMES_IN_ENGINE = [...PROPER_NAMES, "kev", "epss", "cwe"];

  const wordsOf = (identifier) => identifier.split(/_|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());

  function sourcesNamedIn({ file, nodes, imports }) {
    const properNames = file.startsWith("warehouse") ? PROPER_NAMES_IN_ENGINE : PROPER_NAMES;
    const inIdentifiers = nodes
      .filter((node) => ts.isIdentifier(node) && wordsOf(node.text).some((word) => properNames.includes(word)))
      .map(({ text }) => text);
    // A name is used as a whole string, or at the start of a key such as `osv/ID` or `osv.quarantined`.
    const inStrings = nodes
      .filter((node) => ts.isStringLiteralLike(node) || ts.isTemplateLiteralToken(node))
      .map(({ text }) => text)
      .filter((text) => SOURCE_NAMES.includes(text.split(/[./]/)[0]));
    // Every folder in sources/ but these two belongs to one upstream.
    const inImports = imports
      .map(({ path }) => path ?? "")
      .filter((path) => /^sources.(?!http|formats)\w+[/\\]/.test(path));
    return [...inIdentifiers, ...inStrings, ...inImports].map((name) => `${file} has ${name}`);
  }

  test.each(["warehouse", join("domain", "matching")])("%s names no source", (folder) => {
    expect(filesIn(folder).length).toBeGreaterThan(0);
    expect(filesIn(folder).flatMap(sourcesNamedIn)).toEqual([]);
  });

  test.each([
    'if (source === "local") skip();',
    "const key = `osv/${id}`;",
    "const size = manifest.counts.kev;",
    "function readNvdRecord() {}",
    'import { read } from "../sources/tracker/record.js";',
  ])("the rule catches %s", (code) => expect(sourcesNamedIn(parse("warehouse/a.ts", code))).toHaveLength(1));
});

describe("private members of Node and of libraries", () => {
  /** A leading underscore marks a member as private. Table rows have such columns, and JSON formats such fields. */
  const DATA_FIELDS = ["_layer", "_gone", "_owner", "_meta", "__json"];

  function privateMembersIn({ file, nodes }) {
    const names = nodes.flatMap((node) => {
      if (ts.isPropertyAccessExpression(node)) return node.name.text;
      return ts.isElementAccessExpression(node) ? (node.argumentExpression.text ?? []) : [];
    });
    return names.filter((name) => /^_\w/.test(name) && !DATA_FIELDS.includes(name)).map((name) => `${file}: ${name}`);
  }

  test("none is used", () => expect(FILES.flatMap(privateMembersIn)).toEqual([]));

  test.each(["stream._handle.write();", 'stream["_handle"];'])("the rule catches %s", (code) =>
    expect(privateMembersIn(parse("buckets/a.ts", code))).toHaveLength(1),
  );
});

describe("the registries", () => {
  test("every derived dataset has a builder or a follower", () => {
    // The engine itself writes the timelines.
    const built = [TIMELINES, ...BUILDERS.map(({ dataset }) => dataset)];
    const unbuilt = SCHEMA.derived.filter((dataset) => !dataset.follower && !built.includes(dataset));
    expect(unbuilt.map(({ name }) => name)).toEqual([]);
  });

  test("every dataset that is built or read is in the schema", () => {
    const { datasets } = SCHEMA.parts;
    const used = [...BUILDERS.map(({ dataset }) => dataset), ...datasets.flatMap(({ inputs = [] }) => inputs)];
    expect(used.filter((dataset) => !datasets.includes(dataset)).map(({ name }) => name)).toEqual([]);
  });
});
