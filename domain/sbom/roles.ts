// Works out what the rest of a document says about an entry: whether it is a package, and which system it is on.
import { groupBy } from "../common/lists.js";
import type { System } from "../matching/ecosystems/identity.js";
import { STORE_PATH } from "../nixpkgs/store-names.js";
import type { Component, Edge, Sbom } from "./component.js";

/** An entry with what its format says it is. */
export interface TypedEntry {
  component: Component;
  /** Its CycloneDX type or SPDX purpose, as `keyword` spells it. */
  type: string;
  /** True when Trivy wrote it only to group the packages that it found in one file. */
  isTrivyTarget: boolean;
}

const IMAGE_PURL = /^pkg:(oci|docker)\//i;
const DESCRIPTIVE_PURL = /^pkg:(generic|swid)\//i;
const UNVERSIONED_NIX_PURL = /^pkg:nix\/[^@]*$/i;

/** Tells whether a purl is that of a distribution's package. */
export const isSystemPurl = (purl: string | null): boolean => /^pkg:\/*(deb|rpm|apk|alpine)\//i.test(purl ?? "");

/**
 * Returns what an entry is, or undefined if it is a package. Anything that may be software, and whose contents are not
 * listed, counts as a package.
 */
function kindOfEntry(entry: TypedEntry, isSubject: boolean, hasContents: boolean): Component["notPackage"] {
  const { component, type, isTrivyTarget } = entry;
  const { purl, version, cpes, ref } = component;
  // A Nix closure is full of paths without a version, such as scripts and configuration files.
  if (UNVERSIONED_NIX_PURL.test(purl ?? "") && version === null && STORE_PATH.test(ref ?? ""))
    return isSubject ? "subject" : "file";
  if (type === "operatingsystem" && (purl === null || DESCRIPTIVE_PURL.test(purl))) return "operating_system";
  const isImage = purl === null ? type === "container" : IMAGE_PURL.test(purl);
  if (isImage && (isSubject || hasContents)) return "container";
  if (purl !== null || cpes) return undefined;
  if (type === "file" || isTrivyTarget) return "file";
  if (type === "application" && version === null && hasContents && !isSubject) return "file";
  if (type === "data" || type === "cryptographicasset") return "data";
  return isSubject ? "subject" : undefined;
}

/** Returns an entry's id with the ids of everything that it depends on or contains, at any depth. */
function withDescendants(ref: string, edgesByParent: ReadonlyMap<string, Edge[]>): Set<string> {
  const reached = new Set([ref]);
  // The loop also visits the ids that it adds.
  for (const parent of reached) {
    for (const [, child] of edgesByParent.get(parent) ?? []) reached.add(child);
  }
  return reached;
}

/** Gives each distribution package the operating systems that it lies under, or else all that the document names. */
function assignSystems(entries: readonly TypedEntry[], edges: readonly Edge[]): void {
  const systems = entries.flatMap(({ type, component: { name, version, ref } }) =>
    type === "operatingsystem" && name && version ? [{ ref, system: { name, version } }] : [],
  );
  const all = [...new Map(systems.map(({ system }) => [`${system.name} ${system.version}`, system])).values()];
  if (all.length === 0) return;
  const systemsAbove = new Map<string, System[]>();
  const edgesByParent = all.length > 1 ? groupBy(edges, ([parent]) => parent) : new Map<string, Edge[]>();
  for (const { ref, system } of systems) {
    if (ref === null) continue;
    for (const entry of withDescendants(ref, edgesByParent))
      systemsAbove.set(entry, [...(systemsAbove.get(entry) ?? []), system]);
  }
  for (const { component } of entries) {
    const isSystemPackage = [component.purl, ...(component.otherPurls ?? [])].some(isSystemPurl);
    if (isSystemPackage) component.systems = systemsAbove.get(component.ref ?? "") ?? all;
  }
}

/** Sets `notPackage` and `systems` on the entries' components, in place. */
export function assignRoles(
  entries: readonly TypedEntry[],
  { subject, edges = [] }: Pick<Sbom, "subject" | "edges">,
): void {
  const parents = new Set(edges.map(([parent]) => parent));
  const subjects = new Set<unknown>(subject);
  for (const entry of entries) {
    const { component } = entry;
    const hasContents = component.ref !== null && parents.has(component.ref);
    component.notPackage = kindOfEntry(entry, subjects.has(component), hasContents);
  }
  assignSystems(entries, edges);
}
