// Takes readings. A reading is the current state of a followed CVE or package, which a digest compares with the last.
import { DamagedFile } from "../../../buckets/storage/digests.js";
import { SEVERITIES } from "../../../domain/claims/severity.js";
import { Refusal } from "../../../domain/common/errors.js";
import { preventsNoMatch } from "../../../domain/coverage/doubt.js";
import { fixedVersionsOf } from "../../../domain/cve/affected.js";
import type { Evidence } from "../../../domain/cve/evidence.js";
import type { Follow } from "../../../domain/digest/follows.js";
import type { CveReading, CurrentReading } from "../../../domain/digest/readings.js";
import { packageKey, splitEcosystem } from "../../../domain/matching/ecosystems/ecosystems.js";
import { byPackage, type PackageAdvisory, uniqueKey } from "../../../domain/matching/package-advisory.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { lastObservedIn, readTimeline } from "../../../warehouse/ledger/records.js";
import { clearVersionsText } from "../../cves/dossier/advice.js";
import { readDossier } from "../../cves/dossier/index.js";
import { findCve } from "../../cves/lookup.js";
import { cvesOfProduct, keysOfWrittenProduct, productKeysOfCve } from "../../cves/products.js";
import { gatherEvidence } from "../../cves/stored/evidence.js";
import { currentAdvisoryIndex } from "../../packages/advisory-index.js";
import { lookUpPackage, verdictOn } from "../../packages/lookup.js";
import { addressOfAdvisoryKey, readAdvisory } from "../../packages/stored/read.js";
import { CPE_SOURCES } from "../../scans/products/by-cpe.js";
import { doubtsOnSources, summaryOf } from "../../scans/products/records.js";
import { type ReadContext, requireAdvisories, requireLoaded } from "../../status/coverage.js";
import { wireName } from "../../wire/names.js";

/** The sources whose gaps in coverage a CVE's reading reports. */
const REPORTED_GAPS = ["kev", "epss", wireName("tracker")];

function readCve(context: ReadContext, id: string): CurrentReading {
  const cve = findCve(context, id) ?? { id, availability: "partial", document: null, epss: null };
  const { canonical, pkgset, quality } = readDossier(context, cve, "");
  const { state, cvssScore, title, affectedPackages, evidenceStatus, exploitMaturity: maturity, epss } = canonical;
  const reading: CveReading = {
    state,
    score: cvssScore,
    fix: evidenceStatus.fixedVersion.status === "unknown" ? undefined : fixedVersionsOf(affectedPackages).slice(0, 3),
    clear: affectedPackages.flatMap((one) => (one.downstream ? [] : (clearVersionsText(one) ?? [])))[0],
    kev: maturity.kev ?? undefined,
    epss: epss?.epss,
    issues: pkgset.trackerIssues
      ? Object.fromEntries(pkgset.trackerIssues.map((issue) => [issue.number, issue.state]))
      : undefined,
  };
  return { cve: reading, title, unreached: REPORTED_GAPS.filter((source) => quality.coverageGaps.includes(source)) };
}

/** Returns the number of the generation in which an advisory first named its package. */
function readFirstGeneration(generation: Generation, ecosystem: string, advisory: PackageAdvisory): number {
  const address = addressOfAdvisoryKey(uniqueKey(advisory));
  const key = packageKey(splitEcosystem(ecosystem).ecosystem, advisory.name);
  const namesPackage = (hash: string | null): boolean =>
    hash !== null && byPackage(readAdvisory(generation, address, hash)).has(key);
  const timeline = readTimeline(generation, address);
  // The current version is known to name it, and need not be read.
  const first = timeline.find(({ hash }, index) => index === timeline.length - 1 || namesPackage(hash));
  return first?.generation ?? 0;
}

function readPackage(context: ReadContext, { key: name, ecosystem }: Follow): CurrentReading {
  const { generation } = context;
  const results = lookUpPackage(context, { name, ecosystem });
  const { notChecked, doubts } = verdictOn(context, { name, ecosystem }, results);
  // Following every ecosystem means following those that the operator loads, so an unloaded one is no doubt.
  const relevantDoubts = doubts.filter((doubt) => preventsNoMatch(doubt) && doubt.kind !== "not_loaded");
  const advisories = results.flatMap((result) =>
    result.hits.map(({ advisory }) => {
      const { id, title, severity } = advisory;
      return { id, title, severity, since: readFirstGeneration(generation, result.ecosystem, advisory) };
    }),
  );
  const distinct = [...new Map(advisories.map((advisory) => [advisory.id, advisory])).values()];
  return {
    generation: lastObservedIn(generation.manifest),
    doubts: [...notChecked, ...relevantDoubts].map(({ reason }) => reason),
    advisories: distinct.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity)),
  };
}

/** Reads a CVE that may name a product. `since` is the generation in which a record of it first did. */
function readCveOfProduct(generation: Generation, id: string, keys: readonly string[]) {
  const namesProduct = (evidence: Evidence): boolean => productKeysOfCve(evidence).some((key) => keys.includes(key));
  const current = gatherEvidence(generation, id, { links: [] });
  if (!namesProduct(current)) return [];
  const changedIn = [...current.versions.keys()].flatMap((address) =>
    readTimeline(generation, address).map((version) => version.generation),
  );
  const ascending = [...new Set(changedIn)].sort((a, b) => a - b);
  const namedBy = (number: number): boolean =>
    namesProduct(gatherEvidence(generation, id, { links: [], generation: number }));
  const since = ascending.find((number, at) => at === ascending.length - 1 || namedBy(number)) ?? 0;
  return [{ id, title: summaryOf(current), severity: currentAdvisoryIndex(generation).factsOf(id).severity, since }];
}

function readProduct(context: ReadContext, { key }: Follow): CurrentReading {
  const { generation } = context;
  const keys = keysOfWrittenProduct(key);
  const cves = cvesOfProduct(generation, keys).flatMap((id) => readCveOfProduct(generation, id, keys));
  const doubts = doubtsOnSources(context, CPE_SOURCES)
    .filter(preventsNoMatch)
    .map(({ reason }) => reason);
  return {
    generation: lastObservedIn(generation.manifest),
    doubts: cves.length > 0 ? doubts : [...doubts, "no CVE record names this product yet"],
    advisories: cves.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity)),
  };
}

const READERS = {
  cve: (context: ReadContext, { key }: Follow) => readCve(context, key),
  package: readPackage,
  product: readProduct,
};

/** Reads the current state of a follow. If the store cannot answer, the reading says why it is unchecked. */
export function takeReading(context: ReadContext, follow: Follow): CurrentReading {
  try {
    if (follow.kind === "package") requireAdvisories(context);
    else requireLoaded(context, "cvelist");
    return READERS[follow.kind](context, follow);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return {
      unchecked: error instanceof DamagedFile ? "the stored data could not be read" : error.message.replace(/\.$/, ""),
    };
  }
}
