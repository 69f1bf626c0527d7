import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");

const MAY_IMPORT = {
  domain: [],
  sources: ["domain"],
  buckets: ["domain"],
  warehouse: ["domain", "buckets", "sources"],
  activities: ["domain", "sources", "buckets", "warehouse"],
  workflows: ["domain"],
  api: ["domain", "warehouse", "buckets", "sources"],
  cli: ["domain", "sources", "buckets", "warehouse", "activities", "workflows", "api"],
};
const MAY_IMPORT_TYPES = { workflows: ["activities", "@temporalio/client"], api: ["workflows"] };
/** Where only some packages are allowed: those that do no I/O. */
const ONLY_PACKAGES = {
  domain: ["node:crypto", "ae-cvss-calculator", "lru-cache", "packageurl-js"],
  workflows: ["@temporalio/workflow"],
};

function importsOf(file, code) {
  const found = [];
  const visit = (node) => {
    if ((ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) && node.moduleSpecifier) {
      found.push({
        target: node.moduleSpecifier.text,
        typeOnly: Boolean(node.isTypeOnly || node.importClause?.isTypeOnly),
      });
    }
    if (ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword)
      found.push({ target: node.arguments[0].text });
    ts.forEachChild(node, visit);
  };
  visit(ts.createSourceFile(file, code, ts.ScriptTarget.Latest));
  return found;
}

function violations(file, code) {
  const [room] = file.split(sep);
  const allowed = ({ target, typeOnly }) => {
    const path = target.startsWith(".") ? relative(ROOT, join(ROOT, dirname(file), target)) : null;
    const other = path?.split(sep)[0] ?? target;
    if (other === room || (typeOnly && MAY_IMPORT_TYPES[room]?.includes(other))) return true;
    if (path === null) return ONLY_PACKAGES[room]?.includes(target) ?? true;
    // The warehouse uses the sources' parsers and descriptions, and never fetches.
    if (room === "warehouse" && other === "sources") return /(record|registry)\.js$/.test(path);
    return MAY_IMPORT[room].includes(other);
  };
  return importsOf(file, code)
    .filter((found) => !allowed(found))
    .map(({ target }) => `${file} imports ${target}`);
}

test.each(Object.keys(MAY_IMPORT))("%s imports only what it may", (room) => {
  const files = readdirSync(join(ROOT, room), { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  expect(files.length).toBeGreaterThan(0);
  expect(files.flatMap((name) => violations(join(room, name), readFileSync(join(ROOT, room, name), "utf8")))).toEqual(
    [],
  );
});

test.each([
  ["domain/a.ts", 'import { readFile } from "node:fs";'],
  ["domain/a.ts", 'export * from "../buckets/storage/keys.js";'],
  ["workflows/a.ts", 'import { createActivities } from "../activities/index.js";'],
  ["warehouse/a.ts", 'await import("../sources/http/http.js");'],
  ["api/a.ts", 'import type { Run } from "../cli/main.js";'],
])("the rule catches %s with %s", (file, code) => expect(violations(file, code)).toHaveLength(1));

test("every compiled folder has a rule", () => {
  expect(JSON.parse(readFileSync(join(ROOT, "tsconfig.json"), "utf8")).include.sort()).toEqual(
    Object.keys(MAY_IMPORT).sort(),
  );
});
