import { cveId, foldId } from "../../domain/claims/ids.js";
import { Refusal } from "../../domain/common/errors.js";
import { dossierCoverage } from "../../features/cves/dossier/coverage.js";
import { readDossier } from "../../features/cves/dossier/index.js";
import { findCve } from "../../features/cves/lookup.js";
import { findAdvisory } from "../../features/packages/advisories.js";
import { advisorySourcesIn, describeCoverage, requireAdvisories } from "../../features/status/coverage.js";
import { readRecord } from "../../warehouse/ledger/records.js";
import { siteUrl } from "../settings/wiring.js";
import { noteDoubts, openReadContext } from "../terminal/reading.js";
import { advisoryLines, dossierLines } from "../terminal/show.js";
import { say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

export const run: Run = async (settings, [written = ""]) => {
  const context = await openReadContext(settings);
  const id = cveId(written);
  if (id === null) {
    if (/^CVE/.test(foldId(written))) throw new Refusal(`"${written}" is not a CVE id. One looks like CVE-2021-44228.`);
    requireAdvisories(context);
    const stored = findAdvisory(context.generation, written.slice(0, 200));
    if (!stored) throw new Refusal(`No stored advisory has the id "${written}". Try "vulnlake search".`);
    if (settings.format === "json") sayJson(readRecord(context.generation, stored.hash));
    else say(...advisoryLines(stored.advisory));
    noteDoubts(context, describeCoverage(context, advisorySourcesIn(context.generation.manifest)));
    return 0;
  }
  const cve = findCve(context, id);
  const dossier = cve && readDossier(context, cve, siteUrl(settings));
  if (dossier && settings.format === "json") sayJson(dossier);
  else if (dossier) say(...dossierLines(dossier));
  noteDoubts(context, dossierCoverage(context));
  if (!dossier) throw new Refusal(`No stored source knows ${id}. It may be reserved, or newer than the data.`);
  return 0;
};
