import { cveId, foldId } from "../../domain/claims/ids.js";
import { Refusal } from "../../domain/common/errors.js";
import { dossierCoverage } from "../../features/cves/dossier/coverage.js";
import { readDossier } from "../../features/cves/dossier/index.js";
import { findCve } from "../../features/cves/lookup.js";
import { findAdvisory } from "../../features/packages/advisories.js";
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
import { advisoryLines, dossierLines } from "../terminal/show.js";
import { say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

function showAdvisory(context: ReadContext, settings: Settings, id: string): void {
  if (/^CVE/.test(foldId(id))) throw new Refusal(`"${id}" is not a CVE id. One looks like CVE-2021-44228.`);
  requireAdvisories(context);
  const coverage = describeCoverage(context, advisorySourcesIn(context.generation.manifest));
  const stored = findAdvisory(context.generation, id.slice(0, 200));
  if (!stored) {
    noteDoubts(context, coverage);
    throw new Refusal(`No stored advisory has the id "${id}". Try "vulnlake search".`);
  }
  if (settings.format === "json") sayJson(JSON.parse(osvRecordText(context.generation, stored)));
  else say(...advisoryLines(stored.advisory));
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

export const run: Run = async (settings, [given = ""]) => {
  const context = await openReadContext(settings);
  const id = cveId(given);
  if (id === null) showAdvisory(context, settings, given);
  else showCve(context, settings, id);
  return 0;
};
