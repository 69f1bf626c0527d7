import { BadInput } from "../errors.js";
import type { Hints } from "../packages/query.js";

/** One entry of an SBOM, whatever the format. */
export interface Component extends Hints {
  purl: string | null;
  name: string | null;
  version: string | null;
  /** Its id within the document. */
  ref: string | null;
}

export interface Sbom {
  format: "CycloneDX" | "SPDX";
  specVersion: string;
  components: Component[];
  /** What the document describes. */
  subject: Pick<Component, "purl" | "ref">[];
}

export function stated(value: unknown): string | null {
  const given = typeof value === "number" ? String(value) : typeof value === "string" ? value.trim() : "";
  return /^(|NOASSERTION|NONE|UNKNOWN)$/i.test(given) ? null : given;
}

/** Absent or null is empty. Anything else that is not a list would be components that go unseen. */
export function entriesOf(value: unknown, field: string): unknown[] {
  if (Array.isArray(value)) return value;
  if (value === undefined || value === null) return [];
  throw new BadInput("malformed", `"${field}" must be a list.`);
}

export function checkCount(count: number, limit: number): void {
  if (count > limit)
    throw new BadInput("too_large", `The document has more than ${limit.toLocaleString("en-US")} components.`);
}

/** Where a document names exactly one operating system, its packages are of that release. */
export function withDistro(components: Component[], systems: Pick<Component, "name" | "version">[]): Component[] {
  const distros = new Set(systems.flatMap(({ name, version }) => (name && version ? [`${name}-${version}`] : [])));
  if (distros.size === 1) for (const component of components) [component.distro] = distros;
  return components;
}
