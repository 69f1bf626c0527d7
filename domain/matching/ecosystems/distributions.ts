// Builds the query for a distribution's package from its purl, and from what its SBOM says beside the purl.
import { type Ecosystem, ecosystemOfPurl } from "./ecosystems.js";
import type { Hints, Named, Names, Query, System } from "./identity.js";
import type { Purl } from "./purl.js";

const ARCHITECTURE_NAMES: Record<string, string | undefined> = {
  amd64: "x86_64",
  arm64: "aarch64",
  ppc64el: "ppc64le",
};
const ARCHITECTURE_SUFFIX = /\.(x86_64|aarch64|noarch|i[36]86|ppc64le|s390x|src)$/;

export const epochOf = (version: string | null | undefined): string | undefined => /^(\d+):/.exec(version ?? "")?.[1];
export const withoutEpoch = (version: string): string => version.replace(/^\d+:/, "");

/** Returns one name for an architecture that Debian and RPM spell differently. */
export const architectureName = (arch: string): string => ARCHITECTURE_NAMES[arch.toLowerCase()] ?? arch.toLowerCase();

function withEpoch(version: string | null, epoch: string | undefined): string | null {
  const hasNoEpoch = version !== null && epochOf(version) === undefined;
  return hasNoEpoch && epoch && /^\d+$/.test(epoch) ? `${epoch}:${version}` : version;
}

/** Reads a source package as Syft writes it: `glibc`, `glibc@2.36-9` or `bind-9.11.36-16.el8.src.rpm`. */
export function sourcePackageNamed(text: string | null | undefined): Named | null {
  if (!text) return null;
  const [, name, version] =
    /^(.+)-([^-]+-[^-]+)\.(?:no)?src\.rpm$/.exec(text) ?? /^([^@\s]+)(?:@| \(?)([^\s)]+)\)?$/.exec(text) ?? [];
  return { name: name ?? text, version: version ?? null };
}

/** Returns the distribution that a name such as `rhel-9.2`, `opensuse-leap` or `Debian GNU/Linux` stands for. */
function distributionNamed(purlType: string, written: string): Ecosystem | undefined {
  const words = written.toLowerCase().match(/[a-z]+/g) ?? [];
  const spellings = [words.slice(0, 2).join("-"), words.slice(0, 2).join(""), ...words.slice(0, 2)];
  const type = purlType === "alpine" ? "apk" : purlType;
  return spellings.map((spelling) => ecosystemOfPurl(type, spelling)).find(Boolean);
}

function systemsIn({ systems, distro }: Hints): System[] {
  const [, name, version] = /^(.+?)-(\d.*)$/.exec(distro ?? "") ?? [];
  return systems ?? (name && version ? [{ name, version }] : []);
}

/**
 * Returns a purl's distribution, from its `distro` qualifier, its namespace, or else the SBOM's operating systems. The
 * qualifier comes first, because some generators use one namespace for all.
 */
export function distributionOf({ type, namespace, qualifiers }: Purl, hints: Hints): Ecosystem | undefined {
  const stated = distributionNamed(type, qualifiers.distro ?? "") ?? ecosystemOfPurl(type, namespace);
  if (stated !== undefined || namespace !== "") return stated;
  const ofSystems = new Set(systemsIn(hints).flatMap(({ name }) => distributionNamed(type, name) ?? []));
  return ofSystems.size === 1 ? [...ofSystems][0] : undefined;
}

/** Returns the release from the purl, or else from the document's one operating system of that distribution. */
function releaseOf(ecosystem: Ecosystem, { type, namespace, version, qualifiers }: Purl, hints: Hints): string | null {
  if (namespace.includes("tumbleweed")) return namespace;
  const stated = qualifiers.distro ?? qualifiers.distro_name;
  // A product that is built from a distribution, such as rhcos-4.13, has numbers of its own.
  const builtFor = /[.+]el(\d+)/.exec(version ?? "")?.[1];
  const isOtherProduct = /^[a-z]/i.test(stated ?? "") && distributionNamed(type, stated ?? "") === undefined;
  if (stated !== undefined) return isOtherProduct ? (builtFor ?? stated) : stated;
  const own = systemsIn(hints).filter(({ name }) => distributionNamed(type, name) === ecosystem);
  const releases = new Set(own.map(({ name, version }) => `${name}-${version}`));
  return releases.size === 1 ? [...releases].join() : null;
}

/** Returns the source package that the purl or its entry names, with the epoch that belongs to it. */
function sourcePackageOf(purl: Purl, hints: Hints, binary: Named): Named | null {
  const inPurl = sourcePackageNamed(purl.qualifiers.upstream);
  const name = inPurl?.name ?? hints.source?.name;
  if (name === undefined) return null;
  const version = inPurl?.version ?? hints.source?.version ?? null;
  // A source RPM's file name has no epoch. A Debian source package has its own, unless the version is the same.
  const sharesEpoch = purl.type === "rpm" || (name === binary.name && withoutEpoch(binary.version ?? "") === version);
  return { name, version: withEpoch(version, sharesEpoch ? epochOf(binary.version) : undefined) ?? binary.version };
}

/** Returns the names under which a distribution may file a package's records, likeliest first. */
function namesToLookUp({ filedUnder }: Ecosystem, binary: Named, source: Named | null): Names {
  if (!source) return [binary];
  // A signed kernel is a source package of its own, and records name the one that the kernel was built from.
  const unsigned = source.name.replace(/^linux-signed(-(amd64|arm64|i386)$)?/, "linux");
  if (unsigned !== source.name) return [{ ...binary, name: unsigned }, source];
  const isSameName = source.name === binary.name;
  if (filedUnder === "binary, else source") return isSameName ? [binary] : [binary, source];
  if (filedUnder === "source, else binary") return isSameName ? [source] : [source, binary];
  return [source];
}

export function distributionQuery(ecosystem: Ecosystem, purl: Purl, hints: Hints): Query {
  const { qualifiers } = purl;
  const written = (purl.version ?? hints.version)?.replace(ARCHITECTURE_SUFFIX, "") ?? null;
  // dpkg writes `libc6:amd64` where several architectures can be installed.
  const name = purl.name.replace(/:\w+$/, "");
  const binary = { name, version: withEpoch(written, qualifiers.epoch ?? epochOf(hints.version)) };
  const isSourcePackage = qualifiers.arch === "source" || qualifiers.arch === "src";
  const source = sourcePackageOf(purl, hints, binary) ?? (isSourcePackage ? binary : null);

  const names = namesToLookUp(ecosystem, binary, source);
  const module = /^[^:]+:[^:]+/.exec(qualifiers.rpmmod ?? qualifiers.modularitylabel ?? hints.module ?? "")?.[0];
  const isForOneArchitecture = qualifiers.arch !== undefined && !/^(source|src|noarch|all|any)$/.test(qualifiers.arch);
  return {
    ecosystem,
    names,
    naming: source === null ? "binary" : "written",
    stream: null,
    distro: releaseOf(ecosystem, purl, hints),
    arch: isForOneArchitecture ? architectureName(qualifiers.arch ?? "") : undefined,
    module,
  };
}

const KERNEL_HEADER_PACKAGES = [
  /^linux-libc-dev(-\w+-cross)?$/,
  /^linux-glibc-devel$/,
  /^linux(-[\w.-]+)?-headers(-[\w.+-]+)?$/,
  /^kernel(-[\w-]+)?-(headers|devel)$/,
];
const KERNEL_HEADER_PACKAGE = new RegExp(KERNEL_HEADER_PACKAGES.map(({ source }) => source).join("|"));

/** Tells whether a package has only the kernel's headers, and so none of the code that kernel advisories are about. */
export function containsOnlyKernelHeaders(name: string): boolean {
  return KERNEL_HEADER_PACKAGE.test(name);
}
