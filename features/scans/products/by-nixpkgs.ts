// Judges a Nix package by the CVEs that are mapped to the Nixpkgs attributes of its name.
import { groupBy, isPresent } from "../../../domain/common/lists.js";
import { shorten } from "../../../domain/common/text.js";
import { doubt, type Doubt } from "../../../domain/coverage/doubt.js";
import type { Finding } from "../../../domain/matching/findings.js";
import { upstreamChannel } from "../../../domain/nixpkgs/channels.js";
import { nameKey } from "../../../domain/nixpkgs/identity/names.js";
import { judgeOfPackage } from "../../../domain/nixpkgs/mapping.js";
import type { Mapping, NixPackage } from "../../../domain/nixpkgs/packages.js";
import { withoutInterpreter } from "../../../domain/nixpkgs/store-names.js";
import { type CveJudgement, type CveOfProduct, judgeByCves } from "../../../domain/scan/cve-findings.js";
import { readLinks } from "../../../warehouse/datasets/links.js";
import { type Generation, perGeneration } from "../../../warehouse/generations/generation.js";
import { MAPPING_INDEX } from "../../nixpkgs/datasets.js";
import { attributesWithKey, readAttributePackages } from "../../nixpkgs/mapping/attributes.js";
import { readPrecedents } from "../../nixpkgs/mapping/precedents.js";
import { isGitHubAdvisory, mapCursor, readMapping } from "../../nixpkgs/mapping/state.js";
import type { ReadContext } from "../../status/coverage.js";
import { doubtsOnSources, doubtsOnUnreadable, type ProductOptions, readCve, summaryOf } from "./records.js";

export const NIX_SOURCES = ["cvelist", "nvd", "pkgset"];

/** The CVEs of each attribute. The stored index leads the other way, so it is read through once for a generation. */
const cvesByAttribute = perGeneration((generation) => {
  const pairs = [...generation.pack(MAPPING_INDEX).entries()].flatMap(([id, value]) => {
    const { candidates, dismissed } = JSON.parse(value.toString()) as Mapping;
    const attributes = [...candidates.flatMap((one) => one.attributes), ...dismissed.map((one) => one.attribute)];
    return attributes.map((attribute) => ({ attribute, id }));
  });
  return groupBy(pairs, ({ attribute }) => attribute);
});

/** Returns the packages that a store path's name may stand for: every version of one project, where that is clear. */
function packagesNamed(generation: Generation, storeName: string): NixPackage[] {
  const pname = withoutInterpreter(storeName);
  const isNamed = (nix: NixPackage): boolean =>
    [nix.pname, nix.attr].some((one) => one.toLowerCase() === pname.toLowerCase());
  const namesakes = attributesWithKey(generation, nameKey(pname))
    .flatMap((attribute) => readAttributePackages(generation, attribute))
    .filter(isNamed);
  // A library for Perl or Lua has its interpreter in its name, and a binding often shares the name of what it wraps.
  const language = /^[a-z]+?(?=jit|\d)/.exec(pname === storeName ? "" : storeName)?.[0];
  if (language !== undefined) return namesakes.filter(({ attr }) => attr.startsWith(language) && attr.includes("."));
  const topLevel = namesakes.filter(({ attr }) => !attr.includes("."));
  const inOtherSets = namesakes.filter(({ attr }) => !/^(python|perl|ruby|lua|ocaml|php|rPackages|emacs)/.test(attr));
  return topLevel.length > 0 ? topLevel : inOtherSets;
}

/** Returns the operator's override of a CVE for a build. One for a channel counts where the version is that channel's. */
function overrideOf(mapping: Mapping | null, packages: readonly NixPackage[], version: string | null) {
  const channelsOf = (attribute: string): string[] =>
    packages
      .filter(({ attr }) => attr === attribute)
      .flatMap(({ channels }) => channels.filter((entry) => entry.version === version).map(({ channel }) => channel));
  const dismissal = mapping?.dismissed.find(({ attribute, channel }) =>
    channel === null
      ? packages.some(({ attr }) => attr === attribute)
      : channelsOf(attribute).includes(upstreamChannel(channel)),
  );
  if (dismissal) return { status: "not_affected" as const, reason: dismissal.reason };
  const rows = mapping?.candidates.flatMap(({ channels }) => channels) ?? [];
  const patched = rows.find((row) => row.override && channelsOf(row.attr).includes(upstreamChannel(row.channel)));
  return patched?.override && { status: "fixed" as const, reason: patched.override.reason };
}

/** Returns a doubt if the maintainers of Nixpkgs mark this very version as insecure. */
function doubtsOnWarnings(packages: readonly NixPackage[], version: string | null): Doubt[] {
  const entries = packages.flatMap(({ channels }) => channels).filter((entry) => entry.version === version);
  const [warning] = entries.flatMap(({ knownVulnerabilities }) => knownVulnerabilities ?? []);
  return warning === undefined ? [] : [doubt("undecided", `Nixpkgs marks it as insecure: ${shorten(warning, 200)}`)];
}

export function judgeNixPackage(
  context: ReadContext,
  { name, version }: { name: string; version: string | null },
  options: ProductOptions,
): CveJudgement {
  const { generation } = context;
  const { facts } = options;
  const unchecked = (...doubts: Doubt[]): CveJudgement => ({ value: [], doubts, undecidedCves: [] });
  if (!mapCursor(generation.manifest)) return unchecked(doubt("not_loaded", "no Nixpkgs channel has been loaded"));
  const doubts = doubtsOnSources(context, ["cvelist"]);
  const packages = packagesNamed(generation, name);
  if (packages.length === 0)
    return unchecked(...doubts, doubt("unknown_product", "no stored Nixpkgs channel has a package of this name"));

  const mapped = packages.flatMap((nix) =>
    (cvesByAttribute(generation).get(nix.attr) ?? []).map(({ id }) => ({ id, nix })),
  );
  const overrides = new Map<string, NonNullable<ReturnType<typeof overrideOf>>>();
  const cves = [...groupBy(mapped, ({ id }) => id)].flatMap(([id, pairs]): CveOfProduct[] => {
    const evidence = readCve(generation, id, readLinks(generation, "cve", id).filter(isGitHubAdvisory), options);
    if (!evidence) return [];
    if (!doubts.some(({ kind }) => kind === "quarantined")) doubts.push(...doubtsOnUnreadable([evidence]));
    const mapping = readMapping(generation, id);
    const override = overrideOf(mapping, packages, version);
    if (override) overrides.set(id, override);
    const tracked =
      mapping?.candidates.flatMap((one) => (one.identity === "tracker_issue" ? one.attributes : [])) ?? [];
    const judges = pairs
      .slice(0, 3)
      .map(({ nix }) => judgeOfPackage(evidence, nix, readPrecedents(generation, nix.attr), tracked));
    const judge = judges.find(isPresent);
    return judge ? [{ id, summary: summaryOf(evidence), judge }] : [];
  });
  doubts.push(...doubtsOnWarnings(packages, version));
  if (cves.length === 0)
    return unchecked(...doubts, doubt("unknown_product", "no CVE record is known to be about this project"));

  const isOpen = ({ id, judge }: CveOfProduct): boolean =>
    !overrides.has(id) || judge(version ?? "").status === "in_affected_range";
  const judged = judgeByCves(cves.filter(isOpen), version, facts, "nixpkgs");
  const findings = judged.value.map((finding): Finding => {
    const override = overrides.get(finding.id);
    if (!override) return finding;
    return { ...finding, vex: { status: override.status, justification: null, detail: override.reason } };
  });
  return { ...judged, value: findings, doubts: [...doubts, ...judged.doubts] };
}
