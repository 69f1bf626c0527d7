import { Refusal } from "../../domain/errors.js";
import { cveId, foldId } from "../../domain/ids.js";
import { findAdvisory } from "../../warehouse/answers/advisories.js";
import { coverageOf, requireLoaded } from "../../warehouse/answers/coverage.js";
import { findCve } from "../../warehouse/answers/cve-lookup.js";
import { dossierOf } from "../../warehouse/answers/dossier/index.js";
import { dossierCoverage } from "../../warehouse/answers/dossier/reach.js";
import { recordOf } from "../../warehouse/records.js";
import type { Run } from "../main.js";
import { noteDoubts, openView } from "../reading.js";
import { advisoryLines, dossierLines } from "../show.js";
import { say, sayJson } from "../terminal.js";
import { siteUrl } from "../wiring.js";

export const run: Run = async (settings, [written = ""]) => {
  const view = await openView(settings);
  const id = cveId(written);
  if (id === null) {
    if (/^CVE/.test(foldId(written))) throw new Refusal(`"${written}" is not a CVE id. One looks like CVE-2021-44228.`);
    requireLoaded(view, "osv");
    const stored = findAdvisory(view.snapshot, written.slice(0, 200));
    if (!stored) throw new Refusal(`No stored advisory has the id "${written}". Try "vulnlake search".`);
    if (settings.format === "json") sayJson(recordOf(view.snapshot, stored.hash));
    else say(...advisoryLines(stored.advisory));
    noteDoubts(view, coverageOf(view, ["osv"]));
    return 0;
  }
  const cve = findCve(view, id);
  const dossier = cve && dossierOf(view, cve, siteUrl(settings));
  if (dossier && settings.format === "json") sayJson(dossier);
  else if (dossier) say(...dossierLines(dossier));
  noteDoubts(view, dossierCoverage(view));
  if (!dossier) throw new Refusal(`No stored source knows ${id}. It may be reserved, or newer than the data.`);
  return 0;
};
