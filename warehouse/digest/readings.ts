import { DamagedFile } from "../../buckets/digests.js";
import { preventsNo } from "../../domain/coverage/doubt.js";
import { fixedVersionsOf } from "../../domain/cve/affected.js";
import type { Follow } from "../../domain/digest/follows.js";
import type { CveReading, TakenReading } from "../../domain/digest/readings.js";
import { Refusal } from "../../domain/errors.js";
import { byPackage } from "../../domain/packages/affected.js";
import { packageKey, splitEcosystem } from "../../domain/packages/ecosystems.js";
import { SEVERITIES } from "../../domain/severity.js";
import { recordKey } from "../../domain/wire-names.js";
import { requireLoaded, type View } from "../answers/coverage.js";
import { findCve } from "../answers/cve-lookup.js";
import { clearVersionsText } from "../answers/dossier/advice.js";
import { dossierOf } from "../answers/dossier/index.js";
import { lookUpPackage, verdictOn } from "../answers/package-lookup.js";
import { lastObservedIn } from "../datasets.js";
import { advisoryOf } from "../evidence.js";
import { addressKey, timelineOf } from "../records.js";

const WATCHED = ["kev", "epss", recordKey("tracker")];

function readCve(view: View, id: string): TakenReading {
  const cve = findCve(view, id) ?? { id, availability: "partial", document: null, epss: null };
  const { canonical, pkgset, quality } = dossierOf(view, cve, "");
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
  return { cve: reading, title, unreached: WATCHED.filter((source) => quality.coverageGaps.includes(source)) };
}

function readPackage(view: View, { key: name, ecosystem }: Follow): TakenReading {
  const { snapshot } = view;
  const results = lookUpPackage(view, { name, ecosystem });
  const { notChecked, doubts } = verdictOn(view, { name, ecosystem }, results);
  // A follow of every ecosystem is a follow of those that the operator loads.
  const onTheWhole = doubts.filter((doubt) => preventsNo(doubt) && doubt.kind !== "not_loaded");
  const advisories = results.flatMap((result) => {
    return result.hits.map(({ advisory: { id, name: filedName, title, severity } }) => {
      const key = packageKey(splitEcosystem(result.ecosystem).ecosystem, filedName);
      const timeline = timelineOf(snapshot, addressKey({ source: "osv", kind: "record", id }));
      const first = timeline.find(
        ({ hash }, at) =>
          at === timeline.length - 1 || (hash !== null && byPackage(advisoryOf(snapshot, hash)).has(key)),
      );
      return { id, title, severity, since: first?.generation ?? 0 };
    });
  });
  const distinct = [...new Map(advisories.map((advisory) => [advisory.id, advisory])).values()];
  return {
    generation: lastObservedIn(snapshot.manifest),
    doubts: [...notChecked, ...onTheWhole].map(({ reason }) => reason),
    advisories: distinct.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity)),
  };
}

export function takeReading(view: View, follow: Follow): TakenReading {
  try {
    requireLoaded(view, follow.kind === "cve" ? "cvelist" : "osv");
    return follow.kind === "cve" ? readCve(view, follow.key) : readPackage(view, follow);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return {
      unchecked: error instanceof DamagedFile ? "the stored data could not be read" : error.message.replace(/\.$/, ""),
    };
  }
}
