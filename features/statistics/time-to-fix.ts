// How the tracked CVEs stand in Nixpkgs and in other distributions, judged by upstream version.
import { object } from "../../domain/common/json.js";
import { groupBy } from "../../domain/common/lists.js";
import { attributesListedOn } from "../../domain/nixpkgs/issues.js";
import { judgeOfPackage } from "../../domain/nixpkgs/mapping.js";
import { type RangeVerdict, VERDICTS } from "../../domain/nixpkgs/packages.js";
import type { RepologyRow } from "../../sources/repology/record.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { readCurrentRecord } from "../../warehouse/ledger/records.js";
import { gatherEvidence } from "../cves/stored/evidence.js";
import { gatherSignals } from "../cves/stored/signals.js";
import { flatCandidates } from "../nixpkgs/ahead.js";
import { trackedCves } from "../nixpkgs/issues.js";
import { readAttributePackages } from "../nixpkgs/mapping/attributes.js";
import { readPrecedents } from "../nixpkgs/mapping/precedents.js";
import { readMapping } from "../nixpkgs/mapping/state.js";
import { lastCheckedAt, type ReadContext } from "../status/coverage.js";
import { wireChannelName } from "../wire/names.js";

const BACKPORTS = "It backports fixes into frozen versions, so a version does not show whether it is fixed.";
const NO_MEDIAN = "No source gives the date on which a distribution shipped a fix.";

const OTHERS = [
  { id: "deb_13", label: "Debian 13", family: "deb", repo: "debian_13", backports: true },
  { id: "deb_12", label: "Debian 12", family: "deb", repo: "debian_12", backports: true },
  { id: "rpm_44", label: "Fedora 44", family: "rpm", repo: "fedora_44", backports: true },
  { id: "ltsdeb_26_04", label: "Ubuntu 26.04 LTS", family: "deb", repo: "ubuntu_26_04", backports: true },
  { id: "rolling", label: "Arch", family: "rolling", repo: "arch", backports: false },
  { id: "musl_3_24", label: "Alpine 3.24", family: "musl", repo: "alpine_3_24", backports: true },
];

/** Repology lists Debian's next release while it is testing, and Ubuntu's interim ones. */
const FAMILIES = [
  { family: "deb", tracked: "deb_13", repo: /^debian_(\d+)$/, unreleased: 1 },
  { family: "rpm", tracked: "rpm_44", repo: /^fedora_(\d+)$/, unreleased: 0 },
  { family: "ltsdeb", tracked: "ltsdeb_26_04", repo: /^ubuntu_(\d[02468]_04)$/, unreleased: 0 },
  { family: "musl", tracked: "musl_3_24", repo: /^alpine_(3_\d+)$/, unreleased: 0 },
];

type Standing = "fixed" | "unfixed" | "unknown";
const STANDINGS: Record<RangeVerdict["status"], Standing> = {
  in_affected_range: "unfixed",
  not_in_affected_range: "fixed",
  unknown: "unknown",
};

function releaseDrift(repos: readonly string[]) {
  const rank = (release: string): number => Number(release.replace("_", "").padStart(4, "0"));
  return FAMILIES.flatMap(({ family, tracked, repo, unreleased }) => {
    const releases = repos.flatMap((name) => repo.exec(name)?.[1] ?? []).sort((a, b) => rank(a) - rank(b));
    const ahead = releases
      .slice(0, releases.length - unreleased)
      .filter((release) => rank(release) > rank(tracked.replace(/^[a-z]+_/, "")));
    return ahead.length > 0
      ? [{ family, tracked, availableUpTo: `${family}_${ahead.at(-1) ?? ""}`, behind: ahead.length }]
      : [];
  });
}

/** The package is the first attribute that the CVE maps to. */
function standingsOf(generation: Generation, id: string, channelIds: Map<string, string>, repos: Set<string>) {
  const mapping = readMapping(generation, id);
  const attribute = mapping?.candidates[0]?.attributes[0];
  if (!mapping || attribute === undefined) return [];
  const distributions: Record<string, Standing> = {};
  for (const { attr, channel, verdict, override } of flatCandidates(mapping)) {
    if (attr === attribute && channelIds.has(channel))
      distributions[channelIds.get(channel) ?? ""] = override ? "fixed" : STANDINGS[verdict.status];
  }
  const rows = (object(readCurrentRecord(generation, "repology", attribute)).rows ?? []) as RepologyRow[];
  const [nix] = rows.length > 0 ? readAttributePackages(generation, attribute) : [];
  const listed = nix ? attributesListedOn(gatherSignals(generation, id).issues) : [];
  const judgeVersion =
    nix && judgeOfPackage(gatherEvidence(generation, id), nix, readPrecedents(generation, attribute), listed);
  for (const { repo } of rows) repos.add(repo);
  if (judgeVersion) {
    for (const other of OTHERS) {
      const verdicts = rows
        .filter(({ repo, status }) => repo === other.repo && status !== "legacy")
        .map(({ version }) => judgeVersion(version).status);
      const worst = VERDICTS.find((verdict) => verdicts.includes(verdict));
      if (worst) distributions[other.id] = STANDINGS[worst];
    }
  }
  return [{ cveId: id, package: attribute, distributions }];
}

export function timeToFix({ generation }: ReadContext) {
  const { manifest } = generation;
  const stored = Object.keys(manifest.sources.pkgset?.parts ?? {});
  const stable = stored
    .filter((channel) => /^nixos-\d\d\.\d\d$/.test(channel))
    .sort()
    .slice(-2)
    .reverse();
  const unstable = stored.includes("nixpkgs-unstable") ? "nixpkgs-unstable" : "nixos-unstable";
  const own = [unstable, ...stable].map((channel) => ({
    id: channel === unstable ? "pkgset-unstable" : wireChannelName(channel),
    label: channel,
    family: "pkgset",
    backports: false,
  }));
  const [channelIds, repos] = [new Map(own.map(({ id, label }) => [wireChannelName(label), id])), new Set<string>()];
  const snapshots = [...trackedCves(generation)].sort().flatMap((id) => standingsOf(generation, id, channelIds, repos));
  const all = [...own, ...OTHERS];
  const population = (id: string) => snapshots.filter(({ distributions }) => id in distributions);
  const aggregates = all.map(({ id, label, family, backports }) => {
    const tracked = population(id);
    const [fixed = 0, unfixed = 0, unknown = 0] = ["fixed", "unfixed", "unknown"].map(
      (standing) => tracked.filter(({ distributions }) => distributions[id] === standing).length,
    );
    const byPackage = [...groupBy(tracked, (row) => row.package)].sort(([, a], [, b]) => b.length - a.length);
    const withheld = backports
      ? BACKPORTS
      : fixed + unfixed === 0
        ? `No tracked CVE could be decided${family === "pkgset" ? "" : ", for lack of Repology's versions"}.`
        : undefined;
    // Two rates can be compared only over nearly the same CVEs.
    const comparable = (other: (typeof all)[number]): boolean =>
      tracked.filter(({ distributions }) => other.id in distributions).length >=
      0.9 * Math.max(tracked.length, population(other.id).length);
    const row = {
      label,
      family,
      totalTracked: tracked.length,
      fixed,
      fixedCount: fixed,
      unfixed,
      unknown,
      fixRate: withheld ? null : Math.round((1000 * fixed) / (fixed + unfixed)) / 10,
      fixRateWithheld: withheld,
      distinctPackages: byPackage.length,
      largestShare:
        byPackage.slice(0, 1).map(([name, { length }]) => ({
          package: name,
          cves: length,
          share: Math.round((100 * length) / tracked.length) / 100,
        }))[0] ?? null,
      comparableWith: withheld
        ? []
        : all.filter((other) => other.id !== id && !other.backports && comparable(other)).map((other) => other.id),
      medianDays: null,
      p90Days: null,
      medianWithheld: NO_MEDIAN,
    };
    return [id, row] as const;
  });
  return {
    aggregates: Object.fromEntries(aggregates),
    totalTracked: snapshots.length,
    releaseDrift: releaseDrift([...repos]),
    releaseDriftCheckedAt: repos.size > 0 ? lastCheckedAt(manifest, "repology") : null,
    snapshots,
  };
}
