// A small mirror, written on demand, for trying Vulnlake with no network.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { groupBy } from "../../domain/common/lists.js";
import { cvePath } from "../cvelist/record.js";
import { FLAWS, REJECTED, WEAKNESSES } from "./flaws.js";
import { cweCatalogue, epssDay, type Files, kevCatalogue, nvdFeed, zipOf } from "./mirror-files.js";
import { cveRecord, kevEntry, nvdItem, osvRecord, rejectedRecord } from "./records.js";
import { sampleSignals } from "./signals.js";

/** The week of Log4Shell, when its follow-up was still rated low. */
export const SAMPLE_EARLIER = "2021-12-15T00:00:00.000Z";
const SAMPLE_DATE = "2025-01-25";

function sampleFiles(asOf: string | undefined): Files {
  const time = asOf ?? `${SAMPLE_DATE}T00:00:00.000Z`;
  const flaws = FLAWS.filter(({ published }) => published < time);
  // CISA's container did not exist in the sample's past.
  const listed = flaws
    .filter(({ notInCveList }) => !notInCveList)
    .map((flaw) => (asOf ? { ...flaw, ssvc: undefined } : flaw));
  const records = Object.fromEntries(listed.map((flaw) => [cvePath(flaw.id), JSON.stringify(cveRecord(flaw))]));
  if (REJECTED.rejected < time) records[cvePath(REJECTED.id)] = JSON.stringify(rejectedRecord());
  const advisories = flaws.flatMap((flaw) => (flaw.ghsa && flaw.ghsa[1] < time ? [{ flaw, ghsa: flaw.ghsa }] : []));
  const ecosystems = groupBy(advisories, ({ ghsa }) => ghsa[2]);

  const files: Files = {
    "cvelist/cves.zip": zipOf(records),
    "osv/ecosystems.txt": `${[...ecosystems.keys()].join("\n")}\n`,
    ...kevCatalogue(
      flaws.flatMap((flaw) => (flaw.kev && flaw.kev[0] < time ? [kevEntry(flaw, flaw.kev)] : [])),
      time,
    ),
  };
  for (const [ecosystem, some] of ecosystems) {
    files[`osv/${ecosystem}/all.zip`] = zipOf(
      Object.fromEntries(some.map(({ flaw, ghsa }) => [`${ghsa[0]}.json`, JSON.stringify(osvRecord(flaw, ghsa))])),
    );
  }
  for (const [year, some] of groupBy(
    flaws.filter(({ scores }) => scores.nvd),
    ({ id }) => id.slice(4, 8),
  )) {
    Object.assign(
      files,
      nvdFeed(
        year,
        some.map((flaw) => nvdItem(flaw, (asOf && flaw.firstNvdScore) ?? flaw.scores.nvd)),
        time,
      ),
    );
  }
  if (asOf) return files;
  return {
    ...files,
    ...epssDay(
      SAMPLE_DATE,
      flaws.map(({ id, epss }) => [id, ...epss]),
    ),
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

/** With `asOf`, only what had been published by then. */
export function writeSample(folder: string, asOf?: string): Promise<void> {
  return writeFiles(folder, sampleFiles(asOf));
}
