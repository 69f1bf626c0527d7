// Reads a distribution's release into one form, both as SBOM generators write it and as OSV records do.

export interface Releases {
  /**
   * Reads the release from a `distro` qualifier such as `debian-11.6`, `bullseye` or `3.20.3`. Returns null when it
   * names none.
   */
  ofDistro(distro: string): string | null;
  /**
   * Reads the release from a stream, which is the part of a record's ecosystem after the colon. Returns null for a
   * stream that only its exact name selects.
   */
  ofStream(stream: string): string | null;
  /** Set when no answer can be given without a release. Otherwise the ranges of every release then apply. */
  required?: true;
  /** Finds the release in a package's version, for distributions that put it there, as in `.el8`. */
  inVersion?: RegExp;
}

const DEBIAN_NAMES =
  "woody:3 sarge:3 etch:4 lenny:5 squeeze:6 wheezy:7 jessie:8 stretch:9 buster:10 " +
  "bullseye:11 bookworm:12 trixie:13 forky:14 duke:15";
const UBUNTU_NAMES =
  "trusty:14.04 xenial:16.04 bionic:18.04 focal:20.04 jammy:22.04 kinetic:22.10 lunar:23.04 mantic:23.10 " +
  "noble:24.04 oracular:24.10 plucky:25.04 questing:25.10 resolute:26.04";

const firstCapture =
  (pattern: RegExp) =>
  (text: string): string | null =>
    pattern.exec(text)?.[1] ?? null;
const major = firstCapture(/(\d+)/);
const majorAndMinor = firstCapture(/(\d+\.\d+)/);

/** Returns a reader that takes a release by its number, or else by one of the code names in `name:number` pairs. */
function byNumberOrCodeName(codeNames: string, byNumber: Releases["ofDistro"]): Releases["ofDistro"] {
  const pairs = codeNames.split(" ").map((pair) => pair.split(":"));
  return (text) => byNumber(text) ?? pairs.find(([name = ""]) => text.toLowerCase().includes(name))?.[1] ?? null;
}

export const byMajor: Releases = { ofDistro: major, ofStream: major };

export const debianReleases: Releases = { ofDistro: byNumberOrCodeName(DEBIAN_NAMES, major), ofStream: major };

export const alpineReleases: Releases = { ofDistro: majorAndMinor, ofStream: majorAndMinor };

/**
 * An Ubuntu release includes its Pro stream, because flaws in `universe` are often filed only there, and affect
 * everyone. It excludes FIPS and the like, which have other packages.
 */
export const ubuntuReleases: Releases = {
  ofDistro: byNumberOrCodeName(UBUNTU_NAMES, majorAndMinor),
  ofStream: firstCapture(/^(?:Pro:)?(\d+\.\d+)(?::LTS)?$/),
};

export const enterpriseReleases: Releases = { ...byMajor, inVersion: /[._+]el(\d+)/ };

export const amazonReleases: Releases = { ...byMajor, inVersion: /\.amzn(\d+)/, required: true };

export const redHatReleases: Releases = {
  ofDistro: major,
  ofStream: firstCapture(/^enterprise_linux:(\d+)/),
  required: true,
};

const streamOrMajor = (text: string): string | null => (/stream/i.test(text) ? "stream" : major(text));
export const bellSoftReleases: Releases = { ofDistro: streamOrMajor, ofStream: streamOrMajor };

/** Reads the release of SUSE's and openSUSE's Micro products, which have numbers of their own. */
const microRelease = (text: string): string | null => majorAndMinor(text)?.replace(/^/, "Micro ") ?? null;

/** `sles-15.5` is `Linux Enterprise … 15 SP5`, over all of that service pack's modules. */
export const suseReleases: Releases = {
  required: true,
  ofDistro(distro) {
    if (/micro/i.test(distro)) return microRelease(distro);
    return majorAndMinor(distro.replace(/[- ]?sp/i, ".")) ?? major(distro)?.concat(".0") ?? null;
  },
  ofStream(stream) {
    if (/^Linux (Enterprise )?Micro [\d.]+$/.test(stream)) return microRelease(stream);
    const [, version, pack = "0"] =
      /^Linux Enterprise (?:Server|Module for .*) (\d+)(?: SP(\d+)|\.(?:\d+))?(?:-LTSS)?$/.exec(stream) ?? [];
    return version === undefined ? null : (majorAndMinor(stream) ?? `${version}.${pack}`);
  },
};

function tumbleweedOrLeap(text: string): string | null {
  if (/tumbleweed/i.test(text)) return "tumbleweed";
  return /micro/i.test(text) ? microRelease(text) : majorAndMinor(text);
}
export const openSuseReleases: Releases = { required: true, ofDistro: tumbleweedOrLeap, ofStream: tumbleweedOrLeap };

const eulerRelease = (text: string): string | null =>
  majorAndMinor(text)?.concat(/sp\d+/i.exec(text)?.[0].toUpperCase() ?? "") ?? null;
export const eulerReleases: Releases = { required: true, ofDistro: eulerRelease, ofStream: eulerRelease };
