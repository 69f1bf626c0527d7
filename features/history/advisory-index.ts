// The advisories and the facts about CVEs as the matcher sees them at a past time.
import { counted } from "../../domain/common/text.js";
import { doubt, type Doubt } from "../../domain/coverage/doubt.js";
import type { Basis } from "../../domain/history/basis.js";
import type { Ecosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import type { CveFacts } from "../../domain/matching/findings.js";
import { memoize } from "../../domain/matching/memoize.js";
import { byPackage, type PackageAdvisory, uniqueKey } from "../../domain/matching/package-advisory.js";
import type { Scan } from "../../domain/scan/result.js";
import { readLinks } from "../../warehouse/datasets/links.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { parseAddress } from "../../warehouse/ledger/address.js";
import { observedBy } from "../../warehouse/ledger/clock.js";
import { readTimeline } from "../../warehouse/ledger/records.js";
import {
  currentAdvisoryIndex,
  everyAdvisory,
  loadedPartOf,
  observedFacts,
  type StoredAdvisoryIndex,
} from "../packages/advisory-index.js";
import { isAdvisoryAddress, readAdvisory } from "../packages/stored/read.js";
import { wasLoaded } from "../status/coverage.js";
import { wireName } from "../wire/names.js";
import { type Archive, archivesAt, archivesOf, hasEnded, isBeforeObservation } from "./archives.js";
import { contentOf, CvePast } from "./cve-past.js";
import type { ScoresOfDay } from "./epss.js";
import { KEV, KevPast } from "./kev.js";
import { readArchivedClaim, readArchiveLinks, readRevisions, revisionAt } from "./revisions.js";

export interface PastAdvisoryIndex extends StoredAdvisoryIndex {
  /** Says what the look-ups that were made so far rest on. */
  describe(): Required<Pick<Scan, "basis" | "basisBySource" | "doubts">>;
}

interface PastAdvisories {
  basis: Required<Scan>["basis"];
  advisoriesOf: (key: string) => PackageAdvisory[];
  doubts(): Doubt[];
}

function observedAdvisories(generation: Generation, time: string): PastAdvisories {
  const advisoriesOf = (key: string): PackageAdvisory[] =>
    readLinks(generation, "package", key)
      .filter(isAdvisoryAddress)
      .flatMap((address) => {
        const hash = readTimeline(generation, address).findLast(observedBy(generation.manifest, time))?.hash;
        const about = hash ? byPackage(readAdvisory(generation, address, hash)).get(key) : undefined;
        return about?.withdrawn === null ? [about] : [];
      });
  return { basis: "observed", advisoriesOf, doubts: () => [] };
}

function publishedBy(generation: Generation, key: string, time: string): PackageAdvisory[] {
  return everyAdvisory(generation)(key).filter(
    ({ published, modified, withdrawn }) =>
      (published ?? modified ?? "") <= time && (withdrawn === null || withdrawn > time),
  );
}

function noHistoryDoubt(what: string, time: string): Doubt {
  return doubt(
    "no_history",
    `no history of ${what} covers ${time.slice(0, 10)}, so today's are used by their publication dates`,
  );
}

function publishedAdvisories(generation: Generation, time: string, ecosystems: readonly Ecosystem[]): PastAdvisories {
  return {
    basis: "published_dates",
    advisoriesOf: (key) => publishedBy(generation, key, time),
    doubts: () => (ecosystems.length > 0 ? [noHistoryDoubt("the advisories", time)] : []),
  };
}

/**
 * Takes each advisory from the archive that has it. An ecosystem's advisories come from several databases, so those
 * that no archive has are still taken by their publication dates.
 */
function archivedAdvisories(
  generation: Generation,
  time: string,
  archives: Archive[],
  uncovered: string[],
): PastAdvisories {
  const unarchived = new Set<string>();
  const revisionsOf = (source: string, id: string) =>
    readRevisions(generation, source, id).filter(({ archive }) => archives.includes(archive));
  const advisoriesOf = (key: string): PackageAdvisory[] => {
    const archived = readArchiveLinks(generation, "package", key).flatMap((address) => {
      const { source, id } = parseAddress(address);
      const hash = revisionAt(generation, revisionsOf(source, id), time)?.hash;
      const about = hash
        ? byPackage(readArchivedClaim(generation, { source, kind: "advisory", hash })).get(key)
        : undefined;
      return about?.withdrawn === null ? [about] : [];
    });
    const others = publishedBy(generation, key, time).filter(
      (about) => revisionsOf("osv", uniqueKey(about)).length === 0,
    );
    for (const { id } of others) unarchived.add(id);
    return [...archived, ...others];
  };
  const doubts = (): Doubt[] => {
    const [example] = unarchived;
    const ofUncovered = uncovered.length > 0 ? [noHistoryDoubt(`the ${uncovered.join(", ")} advisories`, time)] : [];
    if (example === undefined) return ofUncovered;
    return [...ofUncovered, noHistoryDoubt(`${counted(unarchived.size, "record")} (such as ${example})`, time)];
  };
  return { basis: "upstream_history", advisoriesOf, doubts };
}

function advisoriesAt(generation: Generation, time: string, ecosystems: readonly Ecosystem[]): PastAdvisories {
  const parts = ecosystems.flatMap(({ name }) => loadedPartOf(generation, name) ?? []);
  const wereLoaded = parts.every(({ firstLoadedAt }) => firstLoadedAt !== null && firstLoadedAt <= time);
  if (parts.length > 0 && wereLoaded) return observedAdvisories(generation, time);
  // Long after an archive's last commit, today's records are nearer to the truth than its own.
  const archives = archivesAt(generation.manifest, "osv", time).filter((archive) => !hasEnded(archive, time));
  const names = ecosystems.map(({ name }) => name);
  const uncovered = names.filter((name) => !archives.some((archive) => archive.ecosystems.includes(name)));
  if (uncovered.length === names.length) return publishedAdvisories(generation, time, ecosystems);
  return archivedAdvisories(generation, time, archives, uncovered);
}

function kevBasis({ manifest }: Generation, time: string): Basis {
  if (wasLoaded(manifest, KEV, time)) return "observed";
  if (archivesAt(manifest, KEV, time).some((archive) => !hasEnded(archive, time))) return "upstream_history";
  return wasLoaded(manifest, KEV) || archivesOf(manifest, KEV).some(({ through }) => time <= through)
    ? "date_added"
    : "none";
}

/** Returns a CVE's severity from the best account of that time: an archived record, a snapshot, or else today's. */
function severityAt(generation: Generation, id: string, time: string, isObserved: boolean) {
  const isArchived = Boolean(revisionAt(generation, readRevisions(generation, "cvelist", id), time)?.hash);
  if (isArchived) return contentOf(new CvePast(generation, id).evidenceAt(time).evidence);
  const hasSnapshots = isObserved || !isBeforeObservation(generation.manifest, "cvelist", time);
  return observedFacts(generation, id, hasSnapshots ? time : undefined);
}

/** `scores` are those of that day. Without them, findings have no EPSS score. */
export function advisoryIndexAt(
  generation: Generation,
  time: string,
  ecosystems: readonly Ecosystem[],
  scores: ScoresOfDay | null = null,
): PastAdvisoryIndex {
  const { manifest } = generation;
  const today = currentAdvisoryIndex(generation);
  const advisories = advisoriesAt(generation, time, ecosystems);
  const ofKev = kevBasis(generation, time);
  const isListed = (id: string): boolean | null => {
    if (ofKev === "observed") return observedFacts(generation, id, time).kev;
    return ofKev === "none" ? null : new KevPast(generation, id).at(time).entry !== null;
  };
  const factsOf = (id: string): CveFacts => {
    const { severity, cvssScore } = severityAt(generation, id, time, advisories.basis === "observed");
    return { severity, cvssScore, kev: isListed(id), epss: scores?.scoreOf(id) ?? null };
  };

  const describe: PastAdvisoryIndex["describe"] = () => {
    const ofRecords = archivesAt(manifest, "cvelist", time).length > 0 ? "upstream_history" : "published_dates";
    const basisBySource: Record<string, Basis> = {
      osv: advisories.basis,
      [wireName("cvelist")]: wasLoaded(manifest, "cvelist", time) ? "observed" : ofRecords,
      kev: ofKev,
      epss: scores?.basis ?? "none",
    };
    return { basis: advisories.basis, basisBySource, doubts: advisories.doubts() };
  };
  return {
    ...today,
    kevKnown: ofKev !== "none",
    factsOf: memoize(factsOf),
    advisoriesOf: memoize(advisories.advisoriesOf),
    isFiledUnder: (key) => today.isFiledUnder(key) || readArchiveLinks(generation, "package", key).length > 0,
    describe,
  };
}
