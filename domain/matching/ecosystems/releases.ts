// A distribution's release as generators write it, and as OSV records do, brought to one form.

export interface Releases {
  /** From a `distro` qualifier such as `debian-11.6`, `bullseye` or `3.20.3`. Null when it names none. */
  ofDistro(distro: string): string | null;
  /** From the part of an OSV ecosystem after the colon. Null for a stream that only its exact name selects. */
  ofStream(stream: string): string | null;
  /** Without a release, no answer can be given. Elsewhere the ranges of every release then apply. */
  required?: true;
  /** Package versions carry the release, as in `.el8`. */
  inVersion?: RegExp;
}

const DEBIAN_NAMES =
  "woody:3 sarge:3 etch:4 lenny:5 squeeze:6 wheezy:7 jessie:8 stretch:9 buster:10 bullseye:11 bookworm:12 trixie:13 forky:14 duke:15";
const UBUNTU_NAMES =
  "trusty:14.04 xenial:16.04 bionic:18.04 focal:20.04 jammy:22.04 kinetic:22.10 lunar:23.04 mantic:23.10 " +
  "noble:24.04 oracular:24.10 plucky:25.04 questing:25.10 resolute:26.04";

const first =
  (pattern: RegExp) =>
  (text: string): string | null =>
    pattern.exec(text)?.[1] ?? null;
const major = first(/(\d+)/);
const majorAndMinor = first(/(\d+\.\d+)/);

function named(names: string, otherwise: (text: string) => string | null): (text: string) => string | null {
  const pairs = names.split(" ").map((pair) => pair.split(":"));
  return (text) => otherwise(text) ?? pairs.find(([name = ""]) => text.toLowerCase().includes(name))?.[1] ?? null;
}

export const byMajor: Releases = { ofDistro: major, ofStream: major };

export const debianReleases: Releases = { ofDistro: named(DEBIAN_NAMES, major), ofStream: major };

export const alpineReleases: Releases = { ofDistro: majorAndMinor, ofStream: majorAndMinor };

/** Flaws in `universe` are often filed only under Pro, and affect everyone. FIPS and the like have other packages. */
export const ubuntuReleases: Releases = {
  ofDistro: named(UBUNTU_NAMES, majorAndMinor),
  ofStream: first(/^(?:Pro:)?(\d+\.\d+)(?::LTS)?$/),
};

export const enterpriseReleases: Releases = { ...byMajor, inVersion: /[._+]el(\d+)/ };

export const redHatReleases: Releases = { ofDistro: major, ofStream: first(/^enterprise_linux:(\d+)/), required: true };

const streamOrMajor = (text: string): string | null => (/stream/i.test(text) ? "stream" : major(text));
export const bellSoftReleases: Releases = { ofDistro: streamOrMajor, ofStream: streamOrMajor };

/** `sles-15.5` is `Linux Enterprise … 15 SP5`, over all of that service pack's modules. */
export const suseReleases: Releases = {
  required: true,
  ofDistro: (distro) => majorAndMinor(distro.replace(/[- ]?sp/i, ".")) ?? major(distro)?.concat(".0") ?? null,
  ofStream(stream) {
    const [, version, pack = "0"] =
      /^Linux Enterprise (?:Server|Module for .*) (\d+)(?: SP(\d+)|\.(?:\d+))?(?:-LTSS)?$/.exec(stream) ?? [];
    return version === undefined ? null : (majorAndMinor(stream) ?? `${version}.${pack}`);
  },
};

const tumbleweedOrLeap = (text: string): string | null =>
  /tumbleweed/i.test(text) ? "tumbleweed" : /micro/i.test(text) ? null : majorAndMinor(text);
export const openSuseReleases: Releases = { required: true, ofDistro: tumbleweedOrLeap, ofStream: tumbleweedOrLeap };

const eulerRelease = (text: string): string | null =>
  majorAndMinor(text)?.concat(/sp\d+/i.exec(text)?.[0].toUpperCase() ?? "") ?? null;
export const eulerReleases: Releases = { required: true, ofDistro: eulerRelease, ofStream: eulerRelease };
