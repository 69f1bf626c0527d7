// Finds the release of a distribution, of Nixpkgs or of a runtime that a scanned component belongs to.
import type { InUse } from "../coverage/end-of-life.js";
import { productOf } from "../matching/cpe/cpe.js";
import { purlOrNull } from "../matching/ecosystems/purl.js";
import type { Inventory } from "../sbom/component.js";
import type { JudgedTarget } from "./judge.js";

/** The names at endoflife.date of the distributions that have an ecosystem. */
const BY_ECOSYSTEM: Record<string, string | undefined> = {
  Alpine: "alpine-linux",
  AlmaLinux: "almalinux",
  "Amazon Linux": "amazon-linux",
  "Azure Linux": "azure-linux",
  Debian: "debian",
  Mageia: "mageia",
  openSUSE: "opensuse",
  "Photon OS": "photon",
  "Red Hat": "rhel",
  "Rocky Linux": "rocky-linux",
  SUSE: "sles",
  Ubuntu: "ubuntu",
};

/** The same for the others, by the word in their purls. */
const BY_NAMESPACE = new Map([
  ["centos", "centos"],
  ["fedora", "fedora"],
  ["ol", "oracle-linux"],
  ["oracle", "oracle-linux"],
]);

/** The runtimes, by the name of their generic purl or by their CPE. */
const RUNTIMES = new Map([
  ["python", "python"],
  ["cpython", "python"],
  ["python:python", "python"],
  ["node", "nodejs"],
  ["nodejs", "nodejs"],
  ["nodejs:node.js", "nodejs"],
  ["go", "go"],
  ["golang:go", "go"],
  ["php", "php"],
  ["php-cli", "php"],
  ["php:php", "php"],
  ["ruby", "ruby"],
  ["ruby-lang:ruby", "ruby"],
]);

const numbersIn = (text: string | null | undefined): string | undefined => /\d+(\.\d+)*/.exec(text ?? "")?.[0];

function inUse(product: string | undefined, version: string | null | undefined): InUse | null {
  return product !== undefined && version ? { product, version } : null;
}

/** Returns the NixOS release of a system's closure, from the name of the system's own store path. */
export function nixosReleaseOf({ components }: Inventory): InUse | null {
  const names = components.map(({ name, version }) =>
    name?.startsWith("nixos-system-") ? `${name}-${version ?? ""}` : "",
  );
  // A system that was built from the unstable channel has the number of the coming release, and "pre" after it.
  return inUse("nixos", names.map((name) => /-(\d\d\.(?:05|11|03|09))(?:\.|-?$)/.exec(name)?.[1]).find(Boolean));
}

/** Returns the Nixpkgs release that a flake follows, given a branch such as `nixos-23.11`. */
export const releaseOfBranch = (branch: string | null): InUse | null => inUse("nixos", numbersIn(branch));

export function releaseOf({ lookup, target }: JudgedTarget, nixos: InUse | null): InUse | null {
  const { query, version, name } = lookup;
  if (!("kind" in query)) {
    const { ecosystem, distro, names } = query;
    if (ecosystem.name === "Go") return name === "stdlib" ? inUse("go", numbersIn(names[0].version)) : null;
    const written = distro ?? ecosystem.releases?.inVersion?.exec(version ?? "")?.[1];
    // The first Amazon Linux has releases such as 2018.03.
    if (ecosystem.name === "Amazon Linux") return inUse(BY_ECOSYSTEM[ecosystem.name], numbersIn(written));
    return written ? inUse(BY_ECOSYSTEM[ecosystem.name], ecosystem.releases?.ofDistro(written)) : null;
  }
  const purl = purlOrNull(lookup.purl);
  if (purl?.type === "nix") return nixos;
  if (purl?.type === "rpm") {
    const release = numbersIn(purl.qualifiers.distro);
    // CentOS Stream names itself like CentOS Linux, whose last release was 8.
    const isStream = purl.namespace === "centos" && parseInt(release ?? "") > 8;
    return inUse(isStream ? "centos-stream" : BY_NAMESPACE.get(purl.namespace), release);
  }
  const cpes = target.product && "cpes" in target.product ? target.product.cpes : [];
  const names = [
    ...(purl?.type === "generic" ? [purl.name] : []),
    ...(purl && purl.type !== "generic" ? [] : cpes.map(productOf)),
  ];
  return inUse(names.map((one) => RUNTIMES.get(one)).find(Boolean), numbersIn(version ?? cpes.at(0)?.version));
}
