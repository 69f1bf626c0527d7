// How far the data behind an answer about packages can be trusted.
import { counted } from "../../domain/common/text.js";
import { describeDuration, HOUR } from "../../domain/common/time.js";
import { doubt, type Doubt } from "../../domain/coverage/doubt.js";
import { ecosystemDataAsOf, isUnusuallySilent } from "../../domain/coverage/freshness.js";
import { feedOf } from "../../domain/matching/ecosystems/ecosystems.js";
import type { Coverage, PackageCoverage } from "../../domain/scan/result.js";
import { sourceNamed, sourcesClaiming } from "../../sources/registry.js";
import { readPublicLinks } from "../../warehouse/datasets/links.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import {
  advisorySourcesIn,
  describeCoverage,
  perMinute,
  type ReadContext,
  sourceCondition,
  wasLoaded,
} from "../status/coverage.js";
import { loadedPartOf, skippedEcosystems } from "./advisory-index.js";
import { countQuarantinedAdvisories } from "./stored/read.js";
import { unattributedAdvisories } from "./unreadable.js";
import { SKIPPED_REASONS } from "../../domain/coverage/health.js";

/** Records carry dates such as the year 1 where theirs is not known. */
const EARLIEST_PLAUSIBLE_MONTH = "1995-01";

function assessEcosystem(context: ReadContext, name: string): Coverage[string] {
  const part = loadedPartOf(context.generation, name);
  const osv = sourceCondition(context, "osv");
  if (part && part.source !== "osv") {
    const { state, dataAsOf, ageHours, reason } = sourceCondition(context, part.source);
    return { state, dataAsOf, ageHours, reason };
  }
  const condition = part && osv.parts[part.part];
  if (!part || !condition) {
    const skipped = skippedEcosystems(context.generation).get(feedOf(name));
    return {
      state: "not_loaded",
      dataAsOf: null,
      ageHours: null,
      reason: skipped ? SKIPPED_REASONS[skipped] : "never loaded",
    };
  }

  const firstMonth = readPublicLinks(context.generation, "months", name).find(
    (month) => month >= EARLIEST_PLAUSIBLE_MONTH,
  );
  const activity = { ...part, oldestAt: firstMonth === undefined ? null : `${firstMonth}-01T00:00:00.000Z` };
  const dataAsOf = ecosystemDataAsOf(activity, osv.dataAsOf);
  const age = dataAsOf === null ? 0 : Math.max(0, context.now - Date.parse(dataAsOf));
  const ages = { dataAsOf, ageHours: dataAsOf === null ? null : Math.floor(age / HOUR) };
  const isLeftOut = part.skipped === "left_out" || context.generation.manifest.sources.osv?.leftOut === true;
  if (isLeftOut) return { state: "stale", ...ages, reason: `${SKIPPED_REASONS.left_out}, and no longer updated` };
  const hasFallenSilent = isUnusuallySilent(activity, osv.dataAsOf) && age > sourceNamed("osv").tolerance.silentAfter;
  if (condition.state !== "ok" || !hasFallenSilent)
    return { state: condition.state, ...ages, reason: condition.reason };
  return { state: "stale", ...ages, reason: `the newest record is ${describeDuration(age)} old` };
}

const assessed = perMinute(() => new Map<string, Coverage[string]>());

export function packageCoverage(context: ReadContext, ecosystems: Iterable<string>): PackageCoverage {
  const known = assessed(context);
  const conditions = [...new Set(ecosystems)].sort().map((name): [string, Coverage[string]] => {
    const condition = known.get(name) ?? assessEcosystem(context, name);
    if (condition.state !== "not_loaded") known.set(name, condition);
    return [name, condition];
  });
  const names = conditions.map(([name]) => name);
  const concerns = (source: string): boolean =>
    sourceNamed(source).vendor?.ecosystems?.some((one) => names.includes(one)) ?? true;
  return {
    sources: describeCoverage(context, [
      ...advisorySourcesIn(context.generation.manifest).filter(concerns),
      "kev",
      "epss",
    ]),
    ecosystems: Object.fromEntries(conditions),
    quarantined: countQuarantinedAdvisories(context.generation.manifest),
  };
}

/** The doubts on an answer as a whole: unreadable records that may name any package, and data that is behind. */
export function doubtsOnEcosystems(generation: Generation, { ecosystems, sources }: PackageCoverage): Doubt[] {
  const unattributed = Object.keys(ecosystems).flatMap((name) => {
    const part = loadedPartOf(generation, name);
    const [first, ...others] = part?.source === "osv" ? unattributedAdvisories(generation, "osv", part.part) : [];
    const records = others.length > 0 ? `${counted(others.length + 1, "record")}, such as ${first ?? ""},` : first;
    return records === undefined
      ? []
      : [doubt("quarantined", `${records} could not be read, and may name any ${name} package`)];
  });
  const behind = Object.entries(ecosystems)
    .filter(([, { state }]) => state === "stale" || state === "failing")
    .map(([name, { reason }]) => doubt("stale", `the ${name} data is not current (${reason ?? ""})`));
  return [
    ...unattributed,
    ...behind,
    ...doubtsOnOtherSources(generation, sources),
    ...doubtsOnUnfixed(generation, ecosystems),
  ];
}

/** Says of which ecosystems the store has only the flaws that have a fix. */
function doubtsOnUnfixed({ manifest }: Generation, ecosystems: Coverage): Doubt[] {
  const isLoaded = (name: string): boolean => (ecosystems[name]?.state ?? "not_loaded") !== "not_loaded";
  const reasons = [
    isLoaded("Red Hat") &&
      !wasLoaded(manifest, "redhat") &&
      "Red Hat's unfixed flaws are not covered, since the source redhat has not been loaded",
    isLoaded("Amazon Linux") && "Amazon Linux's unfixed flaws and extra repositories are not covered",
  ];
  return reasons.flatMap((reason) => (reason ? doubt("partial_coverage", reason) : []));
}

/** Returns the doubts on the sources of advisories that are not divided by ecosystem, and so may concern any package. */
function doubtsOnOtherSources(generation: Generation, coverage: Coverage): Doubt[] {
  const others = sourcesClaiming("advisory").filter(
    ({ name, partsAreEcosystems }) => !partsAreEcosystems && name in coverage,
  );
  return others.flatMap(({ name, vendor }) => {
    const parts = Object.keys(generation.manifest.sources[name]?.parts ?? {});
    const [unreadable] = parts.flatMap((part) => unattributedAdvisories(generation, name, part));
    const { state, reason } = coverage[name] ?? {};
    // A provider that only adds to other sources cannot take back their "no" for every package.
    const kindOfUnreadable = vendor && !vendor.ecosystems ? "partial_coverage" : "quarantined";
    // The operator's own are read from files, so a failure means that something which was written there is missing here.
    const kindOfBehind = vendor ? "stale" : "quarantined";
    return [
      ...(unreadable === undefined
        ? []
        : [
            doubt(
              kindOfUnreadable,
              `${unreadable} of the ${name} advisories could not be read, and may name any package`,
            ),
          ]),
      ...(state === "ok" ? [] : [doubt(kindOfBehind, `the ${name} advisories are not current (${reason ?? ""})`)]),
    ];
  });
}
