// A small mirror, written on demand, for trying Vulnlake with no network.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { groupBy } from "../../domain/common/lists.js";
import { cvePath } from "../cvelist/record.js";
import { type Flaw, FLAWS, REJECTED, WEAKNESSES } from "./flaws.js";
import { cweCatalogue, epssDay, type Files, kevCatalogue, nvdFeed, zipOf } from "./mirror-files.js";
import { cveRecord, kevEntry, nvdItem, osvRecord, rejectedRecord } from "./records.js";
import { sampleSignals } from "./signals.js";

/** The week of Log4Shell, when its follow-up was still rated low. */
export const SAMPLE_EARLIER = "2021-12-15T00:00:00.000Z";
const SAMPLE_DATE = "2025-01-25";

function cveListFiles(flaws: Flaw[], time: string, withSsvc: boolean): Files {
  const records: Files = {};
  for (const flaw of flaws.filter(({ notInCveList }) => !notInCveList))
    records[cvePath(flaw.id)] = JSON.stringify(cveRecord(withSsvc ? flaw : { ...flaw, ssvc: undefined }));
  if (REJECTED.rejected < time) records[cvePath(REJECTED.id)] = JSON.stringify(rejectedRecord());
  return { "cvelist/cves.zip": zipOf(records) };
}

function osvFiles(flaws: Flaw[], time: string): Files {
  const recordsByEcosystem = new Map<string, Files>();
  for (const flaw of flaws) {
    if (!flaw.ghsa) continue;
    const [id, published, ecosystem] = flaw.ghsa;
    if (published >= time) continue;
    const record = JSON.stringify(osvRecord(flaw, flaw.ghsa));
    recordsByEcosystem.set(ecosystem, { ...recordsByEcosystem.get(ecosystem), [`${id}.json`]: record });
  }
  const files: Files = { "osv/ecosystems.txt": `${[...recordsByEcosystem.keys()].join("\n")}\n` };
  for (const [ecosystem, records] of recordsByEcosystem) files[`osv/${ecosystem}/all.zip`] = zipOf(records);
  return files;
}

function kevFiles(flaws: Flaw[], time: string): Files {
  const entries = flaws.flatMap((flaw) => (flaw.kev && flaw.kev[0] < time ? [kevEntry(flaw, flaw.kev)] : []));
  return kevCatalogue(entries, time);
}

function nvdFiles(flaws: Flaw[], time: string, withFirstScores: boolean): Files {
  const scoreFor = ({ firstNvdScore, scores }: Flaw) => (withFirstScores ? (firstNvdScore ?? scores.nvd) : scores.nvd);
  const scored = flaws.filter(({ scores }) => scores.nvd);
  const files: Files = {};
  for (const [year, ofYear] of groupBy(scored, ({ id }) => id.slice(4, 8))) {
    const items = ofYear.map((flaw) => nvdItem(flaw, scoreFor(flaw)));
    Object.assign(files, nvdFeed(year, items, time));
  }
  return files;
}

function sampleFiles(asOf: string | undefined): Files {
  const time = asOf ?? `${SAMPLE_DATE}T00:00:00.000Z`;
  const isPast = Boolean(asOf);
  const flaws = FLAWS.filter(({ published }) => published < time);
  const files = {
    // CISA's container did not exist in the sample's past.
    ...cveListFiles(flaws, time, !isPast),
    ...osvFiles(flaws, time),
    ...kevFiles(flaws, time),
    ...nvdFiles(flaws, time, isPast),
  };
  if (isPast) return files;
  const epssRows = flaws.map(({ id, epss }) => [id, ...epss]);
  return {
    ...files,
    ...epssDay(SAMPLE_DATE, epssRows),
    ...cweCatalogue(WEAKNESSES, "4.15", "2024-07-16"),
    ...sampleSignals(),
  };
}

export async function writeFiles(folder: string, files: Files): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content);
  }
}

/** Writes the sample mirror into a folder. With `asOf`, it holds only what had been published by then. */
export function writeSample(folder: string, asOf?: string): Promise<void> {
  return writeFiles(folder, sampleFiles(asOf));
}
