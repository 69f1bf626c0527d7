// Decides which names to look a package up under, and whether finding no record under them proves anything.
import { groupBy } from "../../common/lists.js";
import { shorten } from "../../common/text.js";
import { doubt, type Doubt, type Known } from "../../coverage/doubt.js";
import type { AdvisoryIndex } from "../advisory-index.js";
import { sourceVersionOf } from "./binaries.js";
import { type Ecosystem, packageKey, shortName } from "./ecosystems.js";
import type { Named, Query } from "./identity.js";

/** Adds the spellings in another letter case that records are filed under. */
function withOtherCases(index: AdvisoryIndex, ecosystem: Ecosystem, names: Named[]): Named[] {
  if (ecosystem.fold) return names;
  const others = names.flatMap(({ name, version }) => {
    const spellings = [name.toLowerCase(), ...index.capitalisedNames(ecosystem, name)];
    const isNew = (spelling: string): boolean => !names.some((given) => given.name === spelling);
    const filed = spellings.filter((one) => isNew(one) && index.isFiledUnder(packageKey(ecosystem, one)));
    return filed.map((spelling) => ({ name: spelling, version }));
  });
  return [...names, ...others];
}

/**
 * Finds the source packages of a distribution's binary package that names none. `streams` are those of its release, or
 * null for all.
 */
function resolveBinary(index: AdvisoryIndex, { ecosystem, names }: Query, streams: string[] | null): Known<Named[]> {
  const [binary] = names;
  const listed = index.originsOfBinary(ecosystem, binary.name);
  const inRelease = listed.filter(({ stream }) => stream !== null && streams?.includes(stream));
  const bySource = groupBy(inRelease.length > 0 ? inRelease : listed, ({ source }) => source);
  if (bySource.size === 0) return { value: withOtherCases(index, ecosystem, names), doubts: [] };
  const sources = [...bySource].map(([name, origins]) => ({ name, version: sourceVersionOf(binary.version, origins) }));
  const unversioned = sources.filter(({ version }) => version === null && binary.version !== null);
  return {
    value: sources,
    doubts: unversioned.map(({ name }) =>
      doubt("assumed_name", `it is built from ${name}, whose version differs from its own and is not given`),
    ),
  };
}

/** Tells if a path is known to be a Go module. Go's own records are always filed under a module. */
const isGoModule = (index: AdvisoryIndex, ecosystem: Ecosystem, name: string): boolean =>
  index.advisoriesOf(packageKey(ecosystem, name)).some(({ id }) => id.startsWith("GO-"));

/**
 * Returns the paths around a Go package that have records, up to its module. GitHub sometimes files a record under a
 * package within the module.
 */
function pathsUpToModule(index: AdvisoryIndex, { ecosystem, names }: Query): Named[] {
  const filed = names.filter(({ name }) => index.isFiledUnder(packageKey(ecosystem, name)));
  const moduleAt = filed.findIndex(({ name }) => isGoModule(index, ecosystem, name));
  if (moduleAt >= 0) return filed.slice(0, moduleAt + 1).reverse();
  return filed.length > 0 ? filed : [names[0]];
}

/**
 * Adds the module around a Go path that GitHub has filed records under, and that is only a package. It is taken for one
 * if Go's own database has no record of it, and an advisory gives it the very same ranges as the module.
 */
function withEnclosingModule(index: AdvisoryIndex, ecosystem: Ecosystem, names: Named[]): Named[] {
  const advisoriesOf = (name: string) => index.advisoriesOf(packageKey(ecosystem, name));
  const isModule = (name: string): boolean => isGoModule(index, ecosystem, name);
  const claimsOn = (name: string): string[] =>
    advisoriesOf(name).map(({ id, entries }) => JSON.stringify([id, entries.map(({ ranges }) => ranges)]));
  const modules = names.flatMap(({ name, version }) => {
    // A path that ends in a major version is a module of its own.
    const own = isModule(name) || /\/v\d+$/.test(name) ? [] : claimsOn(name);
    const steps = own.length > 0 ? name.split("/") : [];
    const module = steps.map((_, dropped) => steps.slice(0, -dropped - 1).join("/")).find(isModule);
    return module !== undefined && claimsOn(module).some((claim) => own.includes(claim))
      ? [{ name: module, version }]
      : [];
  });
  return [...names, ...modules.filter((module) => names.every(({ name }) => name !== module.name))];
}

/**
 * Returns a doubt if a Maven group looks like a guess, and the artifact has records under another group. Syft guesses
 * the group of a jar that states none, from the artifact's own name or its Java package.
 */
function guessedGroupDoubt(index: AdvisoryIndex, ecosystem: Ecosystem, name: string): Doubt | null {
  const [group = "", artifact = ""] = name.toLowerCase().split(":");
  const [firstWord = ""] = artifact.split("-");
  const endsInArtifact = group.replaceAll("-", ".").endsWith(`.${artifact.replaceAll("-", ".")}`);
  const likely = index.namesEndingIn(ecosystem, shortName(name)).find((other) => {
    const otherGroup = other.toLowerCase().replace(/:.*/, "");
    return (
      group === artifact || group.startsWith(`${otherGroup}.`) || (endsInArtifact && otherGroup.includes(firstWord))
    );
  });
  return likely === undefined
    ? null
    : doubt("assumed_name", `its Maven group may be a guess; records exist for ${likely}`);
}

/** Returns why it proves nothing that no record is filed under a name, or null if it does. */
function doubtAboutUnfiledName(index: AdvisoryIndex, { ecosystem, names, naming }: Query): Doubt | null {
  const [{ name }] = names;
  if (ecosystem.validName?.test(name) === false) {
    const hasNoGroup = ecosystem.name === "Maven" && !name.includes(":");
    const problem = hasNoGroup ? "has no Maven group" : `is not a name that ${ecosystem.name} allows`;
    return doubt("invalid_name", `${JSON.stringify(shorten(name, 60))} ${problem}`);
  }
  if (naming === "binary" && ecosystem.filedUnder !== "binary, else source")
    return doubt("assumed_name", `${ecosystem.name} files its records by source package, and none is given`);
  return naming === "written" && ecosystem.name === "Maven" ? guessedGroupDoubt(index, ecosystem, name) : null;
}

export interface NameContext {
  /** The streams of the package's release, or null for all. */
  streams: string[] | null;
  /**
   * True when the SBOM names the source of other packages of this distribution. It then omits a source only where that
   * has the binary's own name.
   */
  namesOtherSources: boolean;
}

function namesToTry(index: AdvisoryIndex, query: Query, streams: string[] | null): Known<Named[]> {
  switch (query.naming) {
    case "exact":
      return { value: query.names, doubts: [] };
    case "written":
      return { value: withOtherCases(index, query.ecosystem, query.names), doubts: [] };
    case "nested":
      return { value: pathsUpToModule(index, query), doubts: [] };
    case "binary":
      return resolveBinary(index, query, streams);
  }
}

/** Returns the names to look a query's package up under, with the doubts about whether they are the right ones. */
export function resolveNames(index: AdvisoryIndex, query: Query, context: NameContext): Known<Named[]> {
  const { value: tried, doubts } = namesToTry(index, query, context.streams);
  const mayBeGoPackage = query.ecosystem.name === "Go" && query.naming !== "exact";
  const resolved = { value: mayBeGoPackage ? withEnclosingModule(index, query.ecosystem, tried) : tried, doubts };
  const isFiled = ({ name }: Named): boolean => index.isFiledUnder(packageKey(query.ecosystem, name));
  const isOwnSource = query.naming === "binary" && context.namesOtherSources;
  const unfiled = doubtAboutUnfiledName(index, isOwnSource ? { ...query, naming: "written" } : query);
  return unfiled === null || resolved.value.some(isFiled) ? resolved : { ...resolved, doubts: [unfiled] };
}
