// From what a user or an SBOM says about a package, to what is looked up.
import { PackageURL } from "packageurl-js";
import { messageOf } from "../errors.js";
import { shorten } from "../text.js";
import { ecosystemOfPurl, splitEcosystem, type Ecosystem } from "./ecosystems.js";

export interface Named {
  name: string;
  version: string | null;
}

export interface Query {
  ecosystem: Ecosystem;
  /** The names under which its records may be filed, likeliest first. */
  names: [Named, ...Named[]];
  /** One OSV stream by its exact name, such as `22.04:LTS`. */
  stream: string | null;
  /** A release as a generator wrote it, which may select several streams. */
  distro: string | null;
}

export interface Purl {
  type: string;
  namespace: string;
  name: string;
  version: string | null;
  qualifiers: Record<string, string | undefined>;
  subpath: string | null;
}

/** What an SBOM says beside the purl. */
export interface Hints {
  version?: string | null;
  source?: Named | null;
  distro?: string | null;
}

const MAX_PURL_LENGTH = 4096;

/** Throws, with the reason. The library's checks of each type are left out: real SBOMs break them and still mean a package. */
export function parsePurl(text: string): Purl {
  if (text.length > MAX_PURL_LENGTH) throw new Error(`the purl is longer than ${MAX_PURL_LENGTH} characters`);
  let parts: ReturnType<typeof PackageURL.parseString>;
  try {
    // The library would read a plus sign in a qualifier as a space.
    parts = PackageURL.parseString(text.trim().replaceAll("+", "%2B"));
  } catch (error) {
    throw new Error(
      `${JSON.stringify(shorten(text, 80))} is not a purl (${messageOf(error).replace(/^Invalid purl: /, "")})`,
      { cause: error },
    );
  }
  const [type, namespace = "", name, version, qualifiers, subpath] = parts;
  if (!type || !name) throw new Error(`${JSON.stringify(shorten(text, 80))} is not a purl (it has no name)`);
  return {
    type: type.toLowerCase(),
    namespace,
    name,
    version: version || null,
    // Typed as an object, but it is a URLSearchParams.
    qualifiers: Object.fromEntries(
      [...new URLSearchParams(qualifiers)].flatMap(([key, value]) => (value ? [[key.toLowerCase(), value]] : [])),
    ),
    subpath: subpath?.replace(/^\/+|\/+$/g, "") || null,
  };
}

export function queryOfName(ecosystem: string, name: string, version: string | null): Query {
  return {
    ...splitEcosystem(ecosystem),
    names: [{ name: name.trim(), version: version?.trim() || null }],
    distro: null,
  };
}

/** Syft writes `glibc`, `glibc@2.36-9` or `bind-9.11.36-16.el8.src.rpm`. */
export function sourcePackageNamed(text: string | null | undefined): Named | null {
  if (!text) return null;
  const [, name, version] =
    /^(.+)-([^-]+-[^-]+)\.(?:no)?src\.rpm$/.exec(text) ?? /^([^@\s]+)(?:@| \(?)([^\s)]+)\)?$/.exec(text) ?? [];
  return { name: name ?? text, version: version ?? null };
}

const epochOf = (version: string | null | undefined): string | undefined => /^(\d+):/.exec(version ?? "")?.[1];

function withEpoch(version: string | null, epoch: string | undefined): string | null {
  return version !== null && epoch && /^\d+$/.test(epoch) && epochOf(version) === undefined
    ? `${epoch}:${version}`
    : version;
}

/** Throws, with the reason, for a purl that belongs to no ecosystem of OSV. */
export function queryOfPurl(
  { type, namespace, name, version: stated, qualifiers, subpath }: Purl,
  hints: Hints = {},
): Query {
  const distro = qualifiers.distro ?? qualifiers.distro_name ?? hints.distro ?? null;
  const ecosystem = ecosystemOfPurl(type, namespace || (distro?.replace(/-[^-]*$/, "") ?? ""));
  if (!ecosystem) {
    throw new Error(
      `no advisory data exists for pkg:${type}${["deb", "rpm", "apk"].includes(type) && namespace ? `/${namespace}` : ""} packages`,
    );
  }
  const version = stated ?? hints.version ?? null;
  if (!ecosystem.filedUnder) {
    if (ecosystem.name === "Maven" && !namespace && !name.includes(":")) throw new Error("the purl has no Maven group");
    const full = { name: namespace ? `${namespace}${ecosystem.name === "Maven" ? ":" : "/"}${name}` : name, version };
    if (ecosystem.name !== "Go" || subpath === null) return { ecosystem, names: [full], stream: null, distro: null };
    // A Go subpath is either the rest of the module's path, or a package within the module.
    const nested = { name: `${full.name}/${subpath}`, version };
    return { ecosystem, names: /^v\d+(\/|$)/.test(subpath) ? [nested] : [nested, full], stream: null, distro: null };
  }

  const binary = { name, version: withEpoch(version, qualifiers.epoch ?? epochOf(hints.version)) };
  const [inPurl, beside] = [sourcePackageNamed(qualifiers.upstream), hints.source];
  const sourceVersion = inPurl?.version ?? beside?.version ?? null;
  const sourceName = inPurl?.name ?? beside?.name ?? name;
  // A source RPM's file name has no epoch. A Debian source package has its own, unless the version is the same.
  const sharesEpoch = type === "rpm" || (sourceName === name && binary.version?.replace(/^\d+:/, "") === sourceVersion);
  const source = {
    name: sourceName,
    version: withEpoch(sourceVersion, sharesEpoch ? epochOf(binary.version) : undefined) ?? binary.version,
  };
  const names: Query["names"] =
    ecosystem.filedUnder === "source"
      ? [source]
      : ecosystem.filedUnder === "source, else binary"
        ? [source, binary]
        : [binary, source];
  return { ecosystem, names, stream: null, distro: namespace.includes("tumbleweed") ? namespace : distro };
}
