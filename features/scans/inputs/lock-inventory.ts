// Turns what the readers found in lock files into one inventory, in which each package is listed once.
import { groupBy } from "../../../domain/common/lists.js";
import { checkCount, type Component, type Edge, type Inventory } from "../../../domain/sbom/component.js";
import { type Graph, type Placement, reachableFrom, shortestPaths } from "../../../domain/sbom/placement.js";
import type { LockedPackage, LockFileContents, LockFormat, Root } from "./format.js";

/** The id of the project in the inventory's graph. */
const PROJECT = "project";

function purlOf({ name, version, purlType }: LockedPackage, format: LockFormat): string {
  const encoded = (text: string): string => encodeURIComponent(text.toWellFormed());
  const type = purlType ?? format.purlType;
  const steps = name.split(type === "maven" ? ":" : "/");
  return `pkg:${type}/${steps.map(encoded).join("/")}${version === null ? "" : `@${encoded(version)}`}`;
}

/** Returns the packages that are known to be direct: those that the file says are, and those that nothing needs. */
function evidentRoots(packages: readonly LockedPackage[]): Root[] {
  const hasGraph = packages.some(({ needs }) => needs !== undefined);
  const needed = new Set(packages.flatMap(({ needs = [] }) => needs));
  return packages.filter(({ id, direct }) => direct ?? (hasGraph && !needed.has(id))).map(({ id }) => ({ id }));
}

/** Returns the function that places each package of one file. What the file states wins over what its graph implies. */
function placementsOf({ packages, roots: allRoots }: LockFileContents): (locked: LockedPackage) => Placement {
  const byId = new Map(packages.map((locked) => [locked.id, locked]));
  const graph: Graph = {
    childrenOf: (id) => byId.get(id)?.needs ?? [],
    labelOf: (id) => {
      const locked = byId.get(id);
      return locked && `${locked.name}${locked.version === null ? "" : `@${locked.version}`}`;
    },
  };
  const roots = allRoots ?? evidentRoots(packages);
  const rootsWith = (dev: boolean | undefined): string[] =>
    roots.filter((root) => root.dev === dev).map(({ id }) => id);
  const direct = new Set(roots.map(({ id }) => id));
  const paths = shortestPaths(graph, [...rootsWith(false), ...rootsWith(undefined), ...rootsWith(true)]);
  const forProduction = reachableFrom(graph, rootsWith(false));
  const forUnknownUse = reachableFrom(graph, rootsWith(undefined));
  const isDev = (id: string): boolean | undefined => {
    if (forProduction.has(id)) return false;
    return paths.has(id) && !forUnknownUse.has(id) ? true : undefined;
  };
  return ({ id, direct: statedDirect, dev: statedDev }) => ({
    direct: statedDirect ?? (direct.has(id) || (allRoots ? false : undefined)),
    dev: statedDev ?? isDev(id),
    dependencyPath: paths.get(id),
  });
}

/** Returns `wanted` if any value is that, the opposite if all are, and otherwise undefined. */
function whereAny(values: (boolean | undefined)[], wanted: boolean): boolean | undefined {
  if (values.includes(wanted)) return wanted;
  return values.includes(undefined) ? undefined : !wanted;
}

/** Merges the places in which one package is listed. It is direct if it is so anywhere, and for development if always. */
function merged(first: Component, copies: readonly Component[]): Component {
  if (copies.length === 1) return first;
  const locations = copies.flatMap((copy) => copy.locations ?? []);
  const paths = copies.flatMap(({ dependencyPath }) => (dependencyPath ? [dependencyPath] : []));
  const direct = copies.map((copy) => copy.direct);
  const dev = copies.map((copy) => copy.dev);
  return {
    ...first,
    locations: [...new Map(locations.map((one) => [`${one.line ?? 0} ${one.path}`, one])).values()],
    direct: whereAny(direct, true),
    dev: whereAny(dev, false),
    dependencyPath: paths.sort((a, b) => a.length - b.length)[0],
  };
}

export class LockInventory {
  private readonly listed: Component[] = [];
  private readonly edges: Edge[] = [];

  constructor(private readonly maxComponents: number) {}

  /** Adds the packages of one file, and returns the number of distinct ones. */
  add(path: string, format: LockFormat, contents: LockFileContents): number {
    checkCount(contents.packages.length, this.maxComponents);
    const placementOf = placementsOf(contents);
    const packages = contents.packages.filter(({ isOwn }) => !isOwn);
    const refs = new Map<string, string>();
    const components = packages.map((locked): Component => {
      const { name, version, doubt, line, declaredAs, workspace } = locked;
      const purl = purlOf(locked, format);
      // A copy from git has the name and version of a published package, and is not that package.
      const ref = doubt ? `${purl} ${doubt.reason}` : purl;
      refs.set(locked.id, ref);
      const locations = [{ path: locked.path ?? path, line, declaredAs, workspace }];
      return { purl, name, version, ref, doubt, locations, ...placementOf(locked) };
    });
    for (const component of components) {
      this.listed.push(component);
      // A package that is not known to be indirect may be direct, so no VEX statement on another can cover it.
      if (component.direct !== false || !component.dependencyPath) this.edges.push([PROJECT, component.ref ?? ""]);
    }
    for (const { id, needs = [] } of contents.packages) {
      for (const child of needs.flatMap((needed) => refs.get(needed) ?? []))
        this.edges.push([refs.get(id) ?? PROJECT, child]);
    }
    return new Set(refs.values()).size;
  }

  build(subjectPurl: string | null): Inventory {
    const copies = [...groupBy(this.listed, ({ ref }) => ref).values()];
    const components = copies.flatMap((some) => (some[0] ? [merged(some[0], some)] : []));
    const subject = [{ purl: subjectPurl, ref: PROJECT, notPackage: "subject" as const }];
    return { components, subject, edges: this.edges, isPlaced: true };
  }
}
