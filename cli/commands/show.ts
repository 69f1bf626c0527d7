import { foldId } from "../../domain/claims/ids.js";
import { Refusal } from "../../domain/common/errors.js";
import { labelOf } from "../../domain/scan/rows.js";
import { componentOfCpe, targetOf } from "../../domain/scan/targets.js";
import { readPasted } from "../../domain/search/pasted.js";
import { dossierCoverage } from "../../features/cves/dossier/coverage.js";
import { readDossier } from "../../features/cves/dossier/index.js";
import { findCve } from "../../features/cves/lookup.js";
import { findAdvisory } from "../../features/packages/advisories.js";
import { currentAdvisoryIndex } from "../../features/packages/advisory-index.js";
import { isWorthDetail, packagesMeant, verdictOnAll, verdictsByRelease } from "../../features/packages/by-release.js";
import { verdictOn } from "../../features/packages/lookup.js";
import { scanTargets } from "../../features/scans/scan.js";
import { cvesOfAdvisory } from "../../features/search/documents.js";
import {
  advisorySourcesIn,
  describeCoverage,
  type ReadContext,
  requireAdvisories,
} from "../../features/status/coverage.js";
import { osvRecordText } from "../../features/packages/osv-record.js";
import type { Settings } from "../settings/settings.js";
import { siteUrl } from "../settings/wiring.js";
import { noteDoubts, openReadContext } from "../terminal/reading.js";
import { advisoryLines, dossierLines, verdictLines } from "../terminal/show.js";
import { say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

function showAdvisory(context: ReadContext, settings: Settings, id: string): void {
  if (/^CVE/.test(foldId(id))) throw new Refusal(`"${id}" is not a CVE id. One looks like CVE-2021-44228.`);
  requireAdvisories(context);
  const coverage = describeCoverage(context, advisorySourcesIn(context.generation.manifest));
  const stored = findAdvisory(context.generation, id.slice(0, 200));
  if (!stored) {
    noteDoubts(context, coverage);
    throw new Refusal(`No stored advisory has the id "${id}". Try "vulnlake search", or for a package NAME@VERSION.`);
  }
  if (settings.format === "json") sayJson(JSON.parse(osvRecordText(context.generation, stored)));
  else {
    const { factsOf } = currentAdvisoryIndex(context.generation);
    say(
      ...advisoryLines(
        stored.advisory,
        cvesOfAdvisory(stored.advisory).map((cve) => ({ cve, ...factsOf(cve) })),
      ),
    );
  }
  noteDoubts(context, coverage);
}

function showCve(context: ReadContext, settings: Settings, id: string): void {
  const cve = findCve(context, id);
  const dossier = cve && readDossier(context, cve, siteUrl(settings));
  if (dossier && settings.format === "json") sayJson(dossier);
  else if (dossier) say(...dossierLines(dossier));
  // The doubts are noted for an unknown CVE too, because a missing source may be why it is unknown.
  noteDoubts(context, dossierCoverage(context));
  if (!dossier) throw new Refusal(`No stored source knows ${id}. It may be reserved, or newer than the data.`);
}

function showComponent(
  context: ReadContext,
  { format }: Settings,
  { kind, text }: { kind: string; text: string },
): void {
  const entry = kind === "cpe" ? componentOfCpe(text) : { purl: text, name: null, version: null, ref: null };
  const { components, coverage } = scanTargets(context, [targetOf(entry)]);
  if (format === "json") sayJson(components[0]);
  else say(...components.flatMap((component) => verdictLines(labelOf(component), component)));
  noteDoubts(context, { ...coverage.sources, ...coverage.ecosystems });
}

function showVersion(
  context: ReadContext,
  settings: Settings,
  { name, version }: { name: string; version: string },
): void {
  const request = { name, version, ecosystem: settings.ecosystem ?? undefined };
  const packages = packagesMeant(context, request);
  const verdicts = verdictsByRelease(context, request, packages);
  if (verdicts.length === 0)
    throw new Refusal(`No stored advisory names a package "${name}". Give --ecosystem, or a purl.`);
  if (settings.format === "json") sayJson(verdicts.map(({ where, component }) => ({ ...component, ecosystem: where })));
  else {
    if (!verdicts.some(({ isMeant }) => isMeant)) say(verdictOnAll(verdicts).words, "");
    for (const one of verdicts)
      say(...verdictLines(`${one.name}@${version} in ${one.where}`, one.component, isWorthDetail(one) ? undefined : 0));
  }
  const { coverage } = verdictOn(context, request, packages);
  noteDoubts(context, { ...coverage.sources, ...coverage.ecosystems });
}

export const run: Run = async (settings, [given = ""]) => {
  const context = await openReadContext(settings);
  const pasted = readPasted(given);
  if (pasted.kind === "cve") showCve(context, settings, pasted.id);
  else if (pasted.kind === "package") showVersion(context, settings, pasted);
  else if (pasted.kind === "purl" || pasted.kind === "cpe") showComponent(context, settings, pasted);
  else showAdvisory(context, settings, pasted.kind === "advisory" ? pasted.id : given);
  return 0;
};
