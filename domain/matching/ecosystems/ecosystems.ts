// The table of ecosystems, with each one's version order, naming rule and purl types. A new one needs one row here.
import { apk } from "../versions/apk.js";
import { conan } from "../versions/conan.js";
import { debian, opam } from "../versions/debian.js";
import { maven } from "../versions/maven.js";
import { cran, hackage } from "../versions/numeric.js";
import { packagist } from "../versions/packagist.js";
import { pypi } from "../versions/pypi.js";
import { rpm } from "../versions/rpm.js";
import { rubygems } from "../versions/rubygems.js";
import type { Scheme } from "../versions/scheme.js";
import { bitnami, go, nuget, pub, semver } from "../versions/semver.js";
import * as releases from "./releases.js";

export interface Ecosystem {
  /** The ecosystem's name, as the OSV schema spells it. */
  name: string;
  /** Its version order. Without one, only listed versions and SEMVER ranges can be judged: no order is ever guessed. */
  scheme?: Scheme;
  /** Purl types, as `type` or `type/namespace`. They are also other names for the ecosystem. */
  purls?: string[];
  /** Normalises a package's name, so that all of its spellings are equal. */
  fold?: (name: string) => string;
  /** The names that its registry allows. Finding no advisory under any other name proves nothing. */
  validName?: RegExp;
  /** Set when the scores in its records are its own, and not copies of NVD's. */
  hasOwnScores?: true;
  /** The names of a package under which records are filed. Only distributions have this, so it also identifies them. */
  filedUnder?: "source" | "source, else binary" | "binary, else source";
  releases?: releases.Releases;
  /** The feed that has its records, where that has another name: `Root` for `Root:PyPI`. */
  feed?: string;
  /** Set when OSV defines the ecosystem and may publish no feed for it, so that a store can be complete without one. */
  mayHaveNoFeed?: true;
}

const lower = (name: string): string => name.toLowerCase();
const ONE_WORD = /^\w[\w.+-]*$/;
const deb = { scheme: debian, validName: ONE_WORD, filedUnder: "source" } as const;
const apkBinary = { scheme: apk, validName: ONE_WORD, filedUnder: "binary, else source" } as const;
const apkSource = { scheme: apk, validName: ONE_WORD, filedUnder: "source, else binary" } as const;
const rpmBinary = { scheme: rpm, validName: ONE_WORD, filedUnder: "binary, else source" } as const;
const rpmSource = { scheme: rpm, validName: ONE_WORD, filedUnder: "source, else binary" } as const;

// prettier-ignore
const BASE_ECOSYSTEMS: readonly Ecosystem[] = [
  { name: "npm", scheme: semver, validName: /^(@[\w.~*!'()-]+\/)?[\w.~*!'()-]+$/, purls: ["npm"] },
  { name: "PyPI", scheme: pypi, validName: /^[a-z\d]([\w.-]*[a-z\d])?$/i, purls: ["pypi", "pip"], fold: (name) => lower(name).replace(/[-_.]+/g, "-") },
  { name: "Maven", scheme: maven, validName: /^[\w.-]+:[\w.+-]+$/, purls: ["maven", "gradle"] },
  // Records keep capitals, and purl tools drop them.
  { name: "Go", scheme: go, validName: /^(stdlib|toolchain|[\w-]+(\.[\w-]+)+(\/[\w.~+-]+)*)$/, purls: ["golang"], fold: lower },
  { name: "crates.io", scheme: semver, validName: /^[\w-]+$/, purls: ["cargo", "rust"], fold: (name) => lower(name).replaceAll("_", "-") },
  { name: "RubyGems", scheme: rubygems, validName: /^[\w.-]+$/, purls: ["gem"] },
  { name: "NuGet", scheme: nuget, validName: /^[\p{L}\p{N}_.-]+$/u, purls: ["nuget"], fold: lower },
  { name: "Packagist", scheme: packagist, validName: /^[\w.-]+\/[\w.-]+$/, purls: ["composer"], fold: lower },
  { name: "Hex", scheme: semver, validName: /^([\w-]+\/)?\w+$/, purls: ["hex", "erlang"], fold: lower },
  { name: "Pub", scheme: pub, validName: /^\w+$/, purls: ["pub"], fold: lower },
  { name: "SwiftURL", scheme: semver, validName: /^(https?:\/\/)?[\w-]+(\.[\w-]+)+(\/[\w.~-]+)+$/, purls: ["swift"], fold: (name) => lower(name).replace(/^https?:\/\/|\.git$/g, "") },
  { name: "CRAN", scheme: cran, validName: ONE_WORD, purls: ["cran"] },
  { name: "Bioconductor", scheme: cran, validName: ONE_WORD, purls: ["bioconductor"] },
  { name: "Hackage", scheme: hackage, validName: ONE_WORD, purls: ["hackage"] },
  { name: "GHC", scheme: hackage },
  { name: "Julia", scheme: semver, validName: ONE_WORD, purls: ["julia"] },
  { name: "Bitnami", scheme: bitnami, purls: ["bitnami"], fold: lower },
  { name: "opam", scheme: opam, validName: ONE_WORD, purls: ["opam"] },
  { name: "ConanCenter", scheme: conan, validName: ONE_WORD, purls: ["conan"], fold: lower, mayHaveNoFeed: true },
  { name: "VSCode", scheme: semver, validName: /^[\w-]+\.[\w.-]+$/, purls: ["vscode-extension", "vscode"], fold: lower },
  { name: "GitHub Actions", scheme: semver, validName: /^[\w.-]+(\/[\w.-]+)+$/, purls: ["githubactions"], fold: lower },
  // Echo's records call their ranges SEMVER, and fill them with Debian's versions.
  { name: "Echo", ...deb, scheme: { ...debian, extendsSemver: true }, purls: ["deb/echo"] },
  { name: "Docker Hardened Images", scheme: semver, purls: ["dhi"] },
  { name: "Debian", ...deb, purls: ["deb/debian"], releases: releases.debianReleases },
  { name: "Ubuntu", ...deb, purls: ["deb/ubuntu"], releases: releases.ubuntuReleases },
  { name: "Alpine", scheme: apk, validName: ONE_WORD, filedUnder: "source", purls: ["apk/alpine", "alpine"], releases: releases.alpineReleases },
  { name: "Wolfi", ...apkBinary, purls: ["apk/wolfi"] },
  { name: "Chainguard", ...apkBinary, purls: ["apk/chainguard"] },
  { name: "MinimOS", ...apkBinary, purls: ["apk/minimos"] },
  { name: "CleanStart", ...apkBinary, purls: ["apk/cleanstart"] },
  { name: "Alpaquita", ...apkSource, purls: ["apk/alpaquita"], releases: releases.bellSoftReleases },
  { name: "BellSoft Hardened Containers", ...apkSource, purls: ["apk/bellsoft-hardened-containers"], releases: releases.bellSoftReleases },
  { name: "Red Hat", ...rpmBinary, hasOwnScores: true, purls: ["rpm/redhat", "rpm/rhel"], releases: releases.redHatReleases },
  { name: "AlmaLinux", ...rpmBinary, purls: ["rpm/almalinux", "rpm/alma"], releases: releases.enterpriseReleases },
  { name: "Rocky Linux", ...rpmSource, purls: ["rpm/rocky-linux", "rpm/rocky", "rpm/rockylinux"], releases: releases.enterpriseReleases },
  { name: "Amazon Linux", ...rpmBinary, purls: ["rpm/amzn", "rpm/amazon", "rpm/amazonlinux", "rpm/amazon-linux"], releases: releases.amazonReleases },
  { name: "SUSE", ...rpmSource, purls: ["rpm/suse", "rpm/sles", "rpm/sle-micro", "rpm/sl-micro"], releases: releases.suseReleases },
  { name: "openSUSE", ...rpmSource, purls: ["rpm/opensuse", "rpm/opensuse-leap", "rpm/opensuse-leap-micro", "rpm/opensuse-tumbleweed"], releases: releases.openSuseReleases },
  { name: "Mageia", ...rpmSource, purls: ["rpm/mageia"], releases: releases.byMajor },
  { name: "openEuler", ...rpmSource, purls: ["rpm/openeuler"], releases: releases.eulerReleases },
  { name: "Azure Linux", ...rpmSource, purls: ["rpm/azurelinux", "rpm/azure-linux", "rpm/mariner"], releases: releases.byMajor },
  { name: "Photon OS", ...rpmSource, purls: ["rpm/photon"], releases: releases.byMajor },
  ...["Android", "FreeBSD", "GIT", "Kubernetes", "Linux", "OSS-Fuzz", "Root", "TuxCare"].map((name) => ({ name })),
];

/**
 * These vendors patch the packages of other ecosystems, and file their records under names such as `Root:Debian:12`.
 * Each such name is an ecosystem with the rules of the one that it rebuilds.
 */
const REBUILDERS = ["Docker Hardened Images", "Echo", "Root", "TuxCare"];
const PURLS_OF_REBUILDS: Record<string, string[] | undefined> = {
  "Docker Hardened Images:Alpine": ["apk/dhi"],
  "Docker Hardened Images:Debian": ["deb/dhi"],
};

function rebuildsBy(feed: string): Ecosystem[] {
  const ordered = BASE_ECOSYSTEMS.filter(({ name, scheme }) => scheme && !REBUILDERS.includes(name));
  return ordered.map((base) => {
    const name = `${feed}:${base.name}`;
    return { ...base, name, feed, purls: PURLS_OF_REBUILDS[name] };
  });
}

const ALL_ECOSYSTEMS = [...BASE_ECOSYSTEMS, ...REBUILDERS.flatMap(rebuildsBy)];

/** The ecosystems that answers list. Of the rebuilt ones, those are the few that have a purl. */
export const ECOSYSTEMS: readonly Ecosystem[] = ALL_ECOSYSTEMS.filter(({ feed, purls }) => !feed || purls);

const byName = new Map(
  ALL_ECOSYSTEMS.flatMap((ecosystem) =>
    [lower(ecosystem.name), ...(ecosystem.purls ?? [])].map((name) => [name, ecosystem]),
  ),
);
const byPurl = new Map(ECOSYSTEMS.flatMap((ecosystem) => (ecosystem.purls ?? []).map((type) => [type, ecosystem])));

/** Finds an ecosystem by its name or one of its purl types, in any letter case. */
export function knownEcosystem(name: string): Ecosystem | undefined {
  return byName.get(lower(name));
}

export function ecosystemOfPurl(type: string, namespace: string): Ecosystem | undefined {
  return byPurl.get(type) ?? byPurl.get(`${type}/${lower(namespace)}`);
}

/** Returns the name of the feed that has an ecosystem's records. */
export function feedOf(ecosystemName: string): string {
  return knownEcosystem(ecosystemName)?.feed ?? ecosystemName;
}

/** Splits `Debian:12` into its ecosystem and stream. OSV's list keeps growing, so any name is taken. */
export function splitEcosystem(written: string): { ecosystem: Ecosystem; stream: string | null } {
  const parts = written.split(":");
  const name = parts[0]?.trim() ?? "";
  const rebuilt = parts.length > 1 ? knownEcosystem(`${name}:${parts[1] ?? ""}`) : undefined;
  const ecosystem = rebuilt ?? knownEcosystem(name) ?? { name };
  const suffix = parts.slice(rebuilt ? 2 : 1);
  // After a language ecosystem the suffix is a repository's address, which changes neither names nor versions.
  return { ecosystem, stream: suffix.length === 0 || !ecosystem.releases ? null : suffix.join(":") };
}

/** Returns one key for all the spellings of a package. */
export function packageKey(ecosystem: Ecosystem, name: string): string {
  return `${ecosystem.name}/${ecosystem.fold?.(name) ?? name}`;
}

export function splitPackageKey(key: string): { ecosystem: string; name: string } {
  const slash = key.indexOf("/");
  return { ecosystem: key.slice(0, slash), name: key.slice(slash + 1) };
}

/** Returns what people call a package whose full name has a group or a path: `log4j-core`, `gin`. */
export function shortName(name: string): string {
  return lower(name.replace(/\/v\d+$/, "").replace(/^.*[:/]/, ""));
}
