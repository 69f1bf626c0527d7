// What follows for an entry from the rest of its document: whether it is a package, and which system it is on.
import { groupBy } from "../common/lists.js";
import type { System } from "../matching/ecosystems/identity.js";
import type { Component, Edge, Sbom } from "./component.js";

/** An entry with what its format says it is. */
export interface TypedEntry {
  component: Component;
  /** Its CycloneDX type or SPDX purpose, as `keyword` spells it. */
  type: string;
  /** It has a CPE, so it is software that an advisory may name. */
  hasCpe: boolean;
  /** Trivy wrote it, to hold the packages that it found in one file. */
  isTrivyTarget: boolean;
}

const IMAGE_PURL = /^pkg:(oci|docker)\//i;
const DESCRIPTIVE_PURL = /^pkg:(generic|swid)\//i;
const SYSTEM_PURL = /^pkg:\/*(deb|rpm|apk|alpine)\//i;

/** What an entry is if it is no package. Anything that may be software, and whose contents are not listed, is a package. */
function kindOfEntry(entry: TypedEntry, isSubject: boolean, hasContents: boolean): Component["notPackage"] {
  const { component, type, hasCpe, isTrivyTarget } = entry;
  const { purl, version } = component;
  if (type === "operatingsystem" && (purl === null || DESCRIPTIVE_PURL.test(purl))) return "operating_system";
  const isImage = purl === null ? type === "container" : IMAGE_PURL.test(purl);
  if (isImage && (isSubject || hasContents)) return "container";
  if (purl !== null || hasCpe) return undefined;
  if (type === "file" || isTrivyTarget) return "file";
  if (type === "application" && version === null && hasContents) return "file";
  if (type === "data" || type === "cryptographicasset") return "data";
  return isSubject ? "subject" : undefined;
}

/** Gives each entry the operating system that it lies under, or else all that the document names. */
function assignSystems(entries: readonly TypedEntry[], edges: readonly Edge[]): void {
  const systems = entries.flatMap(({ type, component: { name, version, ref } }) =>
    type === "operatingsystem" && name && version ? [{ ref, system: { name, version } }] : [],
  );
  const all = [...new Map(systems.map(({ system }) => [`${system.name} ${system.version}`, system])).values()];
  if (all.length === 0) return;
  const above = new Map<string, System[]>();
  const edgesByParent = all.length > 1 ? groupBy(edges, ([parent]) => parent) : new Map<string, Edge[]>();
  for (const { ref, system } of systems) {
    const beneath = new Set(ref === null ? [] : [ref]);
    for (const entry of beneath) for (const [, child] of edgesByParent.get(entry) ?? []) beneath.add(child);
    for (const entry of beneath) above.set(entry, [...(above.get(entry) ?? []), system]);
  }
  for (const { component } of entries) {
    const isSystemPackage = [component.purl, ...(component.otherPurls ?? [])].some((purl) =>
      SYSTEM_PURL.test(purl ?? ""),
    );
    if (isSystemPackage) component.systems = above.get(component.ref ?? "") ?? all;
  }
}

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
