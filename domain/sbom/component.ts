// The form that every SBOM is read into, and the helpers that the readers of all formats share.
import { BadInput } from "../common/errors.js";
import type { Doubt } from "../coverage/doubt.js";
import type { Hints } from "../matching/ecosystems/identity.js";
import type { Placement } from "./placement.js";

export const ENTRY_KINDS = ["file", "operating_system", "container", "subject", "data"] as const;

/** A place where a package is listed or was found. */
export interface Location {
  path: string;
  line?: number;
  /** The name that the project asks for it by, where that is an alias or a module that it replaces. */
  declaredAs?: string;
  /** The folder of the workspace that asks for it, where the top of the project does not. */
  workspace?: string;
}

/** One entry of an SBOM or a lock file, whatever the format. */
export interface Component extends Hints, Placement {
  purl: string | null;
  /** The entry's further purls, where it has several. */
  otherPurls?: string[];
  name: string | null;
  version: string | null;
  /** Its id within the document. */
  ref: string | null;
  /** What the entry is, if it is not a package. */
  notPackage?: (typeof ENTRY_KINDS)[number];
  cpes?: string[];
  locations?: Location[];
  /** The CVEs that its patches are named for. */
  patched?: string[];
  /** What its own file says is unknown about it. */
  doubt?: Doubt;
}

/** Says that the entry with the first id depends on, or contains, the one with the second. */
export type Edge = [parent: string, child: string];

/** What a document describes. */
export type Subject = Pick<Component, "purl" | "ref"> & Partial<Component>;

/** The packages of one thing, with what depends on what. */
export interface Inventory {
  components: Component[];
  subject: Subject[];
  /** The id by which other documents link to this one: a CycloneDX serial number or an SPDX namespace. */
  id?: string;
  /** A CycloneDX document's own version, which a link names too. */
  revision?: string;
  edges?: Edge[];
  /** Set when its components have their placements already, so that none is to be taken from the edges. */
  isPlaced?: true;
}

/** An SBOM, whatever its format. Watched SBOMs are stored in this form, so a field that is added must be optional. */
export interface Sbom extends Inventory {
  format: "CycloneDX" | "SPDX";
  specVersion: string;
}

const MAX_CPES = 20;

/** Returns the distinct CPEs among some values, or undefined if there are none. */
export function cpesAmong(values: readonly unknown[]): string[] | undefined {
  const cpes = [...new Set(values.flatMap((value) => stated(value) ?? []))];
  return cpes.length > 0 ? cpes.slice(0, MAX_CPES) : undefined;
}

/** Returns a field's text without surrounding spaces, or null if it is empty or a placeholder such as NOASSERTION. */
export function stated(value: unknown): string | null {
  if (typeof value === "number") return String(value);
  const given = typeof value === "string" ? value.trim() : "";
  return /^(|NOASSERTION|NONE|UNKNOWN)$/i.test(given) ? null : given;
}

/** Normalises a field whose value is one of a fixed set of words: `OPERATING-SYSTEM` gives `operatingsystem`. */
export function keyword(value: unknown): string {
  return typeof value === "string" ? value.toLowerCase().replace(/[\s_-]/g, "") : "";
}

/**
 * Returns the entries of a list field, or none if it is absent or null. Any other value is refused, because it could
 * contain components that would go unseen.
 */
export function entriesOf(value: unknown, field: string): unknown[] {
  if (Array.isArray(value)) return value;
  if (value === undefined || value === null) return [];
  throw new BadInput("malformed", `"${field}" must be a list.`);
}

/** Throws if a document has more components than the limit allows. */
export function checkCount(count: number, limit: number): void {
  if (count > limit)
    throw new BadInput("too_large", `The document has more than ${limit.toLocaleString("en-US")} components.`);
}

/** Splits an entry's purls into the first that has a version, and the rest. */
export function purlFields(locators: readonly unknown[]): Pick<Component, "purl" | "otherPurls"> {
  const purls = [...new Set(locators.flatMap((locator) => stated(locator) ?? []))];
  if (purls.length < 2) return { purl: purls[0] ?? null };
  const purl = purls.find((one) => /^pkg:[^?#]*[^/]@/.test(one)) ?? purls[0] ?? null;
  return { purl, otherPurls: purls.filter((other) => other !== purl) };
}
