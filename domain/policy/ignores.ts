// An ignore file lets listed findings pass the gate until they expire.
import { foldId } from "../claims/ids.js";
import { BadInput } from "../common/errors.js";
import { object, text } from "../common/json.js";
import { instantOrEndOfDay } from "../common/time.js";
import { packageKey, splitEcosystem } from "../matching/ecosystems/ecosystems.js";
import { purlOrNull } from "../matching/ecosystems/purl.js";
import { coverageBy, type Finding } from "../matching/findings.js";
import type { ScannedComponent } from "../scan/result.js";
import { packageIdOf, purlCovers } from "./vex/products.js";

export interface Ignore {
  id: string;
  /** A package's name, or its purl with or without the version. It is null for an entry about every package. */
  package: string | null;
  reason: string;
  expires: string;
}

const FIELDS = ["id", "package", "reason", "expires"];

/** Reads the entries of an ignore file, expired ones included. Throws `BadInput` if any entry is malformed. */
export function readIgnores(document: unknown): Ignore[] {
  const entries = Array.isArray(document) ? document : object(document).ignore;
  if (!Array.isArray(entries))
    throw new BadInput("malformed", 'It must be {"ignore": [{"id": …, "reason": …, "expires": "YYYY-MM-DD"}]}.');
  return entries.map(object).map((entry, index) => {
    const refuse = (problem: string): never => {
      throw new BadInput("malformed", `Entry ${index + 1} ${problem}.`);
    };
    const field = (name: string): string | null => text(text(entry[name])?.trim());
    // A mistyped "package" would widen the entry to every package.
    const stray = Object.keys(entry).find((name) => !FIELDS.includes(name));
    if (stray !== undefined) refuse(`has the unknown field "${stray}"`);
    return {
      id: foldId(field("id") ?? refuse('has no "id"')),
      package:
        entry.package === undefined ? null : (field("package") ?? refuse('has a "package" that is not a name or purl')),
      reason: field("reason") ?? refuse('has no "reason"'),
      expires: instantOrEndOfDay(field("expires") ?? "") ?? refuse('needs "expires" as YYYY-MM-DD'),
    };
  });
}

/** Tells whether an entry names a component: by its purl, or by any spelling of its own or its source's name. */
function isAbout({ package: named }: Ignore, component: ScannedComponent): boolean {
  if (named === null || named === component.purl) return true;
  const stated = purlOrNull(named);
  const actual = purlOrNull(component.purl);
  if (stated) return actual !== null && purlCovers(packageIdOf(stated), packageIdOf(actual, component));
  const { ecosystem } = splitEcosystem(component.ecosystem ?? "");
  const names = [component.name, component.checkedAs?.name];
  return names.some((name) => name && packageKey(ecosystem, name) === packageKey(ecosystem, named));
}

/** Returns the entry that lets a finding pass. For a notice, the entries together must name all of its CVEs. */
export function ignoreFor(
  finding: Finding,
  component: ScannedComponent,
  ignores: readonly Ignore[],
): Ignore | undefined {
  const naming = ignores.filter(
    (ignore) => coverageBy(new Set([ignore.id]), finding) !== "none" && isAbout(ignore, component),
  );
  if (naming.length === 0) return undefined;
  const ignoredIds = new Set(naming.map(({ id }) => id));
  return coverageBy(ignoredIds, finding) === "all" ? naming[0] : undefined;
}
