// Finds the names that a language package's records are filed under, from its purl as generators really write it.
import type { Ecosystem } from "./ecosystems.js";
import type { Hints, Named, Names, Query } from "./identity.js";
import type { Purl } from "./purl.js";

type Naming = Pick<Query, "names" | "naming">;

/** Joins a purl's namespace and name. Some generators repeat the namespace in the name, or encode it twice. */
function joinedName({ namespace, name }: Purl, separator: string): string {
  const decode = (part: string): string => part.replace(/%40/g, "@").replace(/%2F/gi, "/").replace(/%3A/gi, ":");
  const group = separator === ":" ? decode(namespace).replaceAll("/", ".") : decode(namespace);
  const own = decode(name);
  return group === "" || own.startsWith(group + separator) ? own : group + separator + own;
}

/** Adds the entry's own spelling of the name, since generators write the purl in lower case. */
function withEntrySpelling(named: Named, entryName: string | null | undefined): Names {
  // Entries write a Maven name as `group:artifact`, `group/artifact` or `group.artifact`.
  const plain = (name: string): string => name.toLowerCase().replace(/[:/]/g, ".");
  if (!entryName || plain(entryName) !== plain(named.name)) return [named];
  const respelled = entryName.replace(/[:/.]/g, (_, at: number) => named.name.charAt(at));
  return respelled === named.name ? [named] : [{ ...named, name: respelled }, named];
}

function npmNames(purl: Purl, version: string | null, hints: Hints): Naming {
  // A version can contain an @ too, so the purl's own split at the last one cannot be trusted.
  const written = `${joinedName(purl, "/").replace(/^(.*\/)?node_modules\//, "")}@${version ?? ""}`;
  // An alias, `old@npm:real@1.0.0`, names the package that is really installed.
  const real = written.replace(/^@?[^@]+@npm:(?=@?[^@]+@)/, "").replace("@npm:", "@");
  const [, name = real, rest = ""] = /^(@?[^@]+)@(.*)$/.exec(real) ?? [];
  // pnpm appends the peers that a version was resolved with: `1.0.0(react@18.2.0)` or `1.0.0_react@18.2.0`.
  const named = { name, version: rest.replace(/(?<=\d)(\(.*|_.*@.*)$/, "") || null };
  // Some generators state the scope only in the entry's group.
  if (hints.name?.startsWith("@") && hints.name.endsWith(`/${name}`))
    return { names: [{ ...named, name: hints.name }, named], naming: "written" };
  // `JSONStream` and `jsonstream` are different packages, so an entry that confirms its name is trusted.
  const isConfirmed = hints.name === name && name === name.toLowerCase();
  return { names: withEntrySpelling(named, hints.name), naming: isConfirmed ? "exact" : "written" };
}

function pypiNames(purl: Purl, version: string | null): Naming {
  // A requirement's extras, as in `django[argon2]`, are no part of the name. Nor is `==` part of the version.
  const name = joinedName(purl, "/").replace(/\s*\[[^\]]*\]$/, "");
  return { names: [{ name, version: version?.replace(/^===?\s*/, "") ?? null }], naming: "written" };
}

/** Names a NuGet package. A self-contained .NET program lists its runtime with a prefix, which is removed. */
function nugetNames(purl: Purl, version: string | null): Naming {
  return { names: [{ name: joinedName(purl, "/").replace(/^runtimepack\./i, ""), version }], naming: "written" };
}

function swiftNames(purl: Purl, version: string | null): Naming {
  const address = joinedName(purl, "/").replace(/^(\w+:\/+)?(git@)?(www\.)?([^/:]+):?\/?/, "$4/");
  const steps = address.replace(/\.git(\/.*)?$/i, "").split("/");
  // Syft appends the package's name to the repository's whole address. Only GitLab has addresses with more steps.
  const repeatsName = steps.at(-1)?.toLowerCase() === steps.at(-2)?.toLowerCase();
  const hasExtraStep = steps.length > 3 && (repeatsName || !/^gitlab\./i.test(address));
  return { names: [{ name: (hasExtraStep ? steps.slice(0, -1) : steps).join("/"), version }], naming: "written" };
}

/** The modules that OSV files Go itself under, by the names that generators give it. */
const GO_ITSELF = new Map<string, [string, ...string[]]>([
  ["std", ["stdlib"]],
  ["stdlib", ["stdlib"]],
  ["go", ["stdlib", "toolchain"]],
  ["golang", ["stdlib", "toolchain"]],
  ["cmd", ["toolchain"]],
  ["toolchain", ["toolchain"]],
  ["golang.org/toolchain", ["toolchain", "stdlib"]],
]);

/**
 * Removes what follows a Go release's number, such as `-X:nodwarf5` or a vendor's name, which would be read as a
 * prerelease.
 */
function goRelease(version: string | null): string | null {
  const release = /^(?:v0\.0\.1-(?=go))?((?:go|v)?\d+\.\d+(?:\.\d+)?(?:(?:rc|beta)\d+|-(?:rc|beta)\.?\d+|-0$)?)(?!\w)/;
  return release.exec(version ?? "")?.[1] ?? version;
}

function goNames(purl: Purl, version: string | null, hints: Hints): Naming {
  const path = joinedName(purl, "/");
  const isPackage = purl.qualifiers.type === "package";
  // Only the standard library has packages whose path starts without a domain.
  const itself = GO_ITSELF.get(isPackage && !/^[^/]*\./.test(path) ? "std" : path.toLowerCase());
  const named = ([first, ...rest]: [string, ...string[]], at = version): Names => [
    { name: first, version: at },
    ...rest.map((name) => ({ name, version: at })),
  ];
  if (itself) return { names: named(itself, goRelease(version)), naming: "written" };
  if (purl.subpath === null && !isPackage) return { names: named([path]), naming: "written" };

  // A subpath is either the rest of a module's path, or a package within the module. The entry's name may tell which.
  const whole = purl.subpath === null ? path : `${path}/${purl.subpath}`;
  const entryName = hints.name?.toLowerCase();
  if (!isPackage && entryName === whole.toLowerCase()) return { names: named([whole]), naming: "written" };
  const majorVersion = /^v\d+(?=\/|$)/.exec(purl.subpath ?? "")?.[0];
  const outermost = majorVersion === undefined ? path : `${path}/${majorVersion}`;
  if (!isPackage && entryName === outermost.toLowerCase()) return { names: named([outermost]), naming: "written" };
  // The module is not known, so every path that encloses the package may be it.
  const steps = whole.split("/");
  const fewestSteps = isPackage ? 2 : outermost.split("/").length;
  const enclosing = steps.slice(fewestSteps).map((_, dropped) => steps.slice(0, -dropped - 1).join("/"));
  return { names: named([whole, ...enclosing]), naming: "nested" };
}

/** Names an action. One in a repository's subfolder also gets the records that are filed under the repository. */
function actionNames(purl: Purl, version: string | null): Naming {
  const name = [joinedName(purl, "/"), ...(purl.subpath === null ? [] : [purl.subpath])].join("/");
  const repository = name.split("/", 2).join("/");
  const others = repository === name ? [] : [{ name: repository, version }];
  return { names: [{ name, version }, ...others], naming: "written" };
}

/** Names an extension as `publisher.name`. */
function extensionNames(purl: Purl, version: string | null): Naming {
  return { names: [{ name: joinedName(purl, "."), version }], naming: "written" };
}

/** Names a Conan package. The namespace of its purl is the recipe's author, and no part of the name. */
function conanNames({ name }: Purl, version: string | null): Naming {
  return { names: [{ name, version }], naming: "written" };
}

const READERS: Record<string, typeof npmNames | undefined> = {
  "GitHub Actions": actionNames,
  VSCode: extensionNames,
  ConanCenter: conanNames,
  npm: npmNames,
  PyPI: pypiNames,
  NuGet: nugetNames,
  Go: goNames,
  SwiftURL: swiftNames,
};

/** Returns the names to look a language package up under, and how far they can be trusted. */
export function languageNames(ecosystem: Ecosystem, purl: Purl, hints: Hints): Naming {
  const version = purl.version ?? hints.version ?? null;
  const read = READERS[ecosystem.name];
  if (read) return read(purl, version, hints);
  const name = joinedName(purl, ecosystem.name === "Maven" ? ":" : "/");
  // Where the registry ignores letter case, so does the package key.
  return {
    names: ecosystem.fold ? [{ name, version }] : withEntrySpelling({ name, version }, hints.name),
    naming: "written",
  };
}
