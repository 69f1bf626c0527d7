// Writes the OSV folder of a synthetic mirror.
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { ZipArchive } from "../../../sources/formats/zip.js";
import { kernelRecord, smallNotices } from "./large-feeds.js";
import { writeZip } from "./zip-writer.js";

/**
 * The records of each ecosystem at full size, 2.3 million in all. Those of Chainguard, Ubuntu, npm and Maven are
 * published counts, and the others are estimates. An ecosystem that is not named keeps its real records.
 */
// prettier-ignore
const RECORDS = {
  Chainguard: 1_370_000, Ubuntu: 74_000, npm: 220_000, Maven: 6_600, PyPI: 20_000, Go: 7_000, Packagist: 6_000,
  Wolfi: 250_000, MinimOS: 60_000, GIT: 80_000, Debian: 60_000, SUSE: 25_000, openSUSE: 15_000, "Red Hat": 22_000,
  Linux: 25_000, Alpaquita: 12_000, Bitnami: 9_000, Echo: 8_000, AlmaLinux: 6_000, Mageia: 6_000, Alpine: 5_000,
  "Rocky Linux": 4_000, CleanStart: 4_000,
};
export const KERNEL_RECORDS = 6_500;
/** The rest of npm's records report malware, and are much smaller. */
const NPM_FLAWS = 6_000;

export const textsIn = (path, wanted = undefined) =>
  ZipArchive.with(path, path, (zip) =>
    [...zip.records(wanted)].map(({ name, bytes }) => ({ id: name, text: bytes().toString() })),
  );

/** Reads the records of some folders that are laid out like a mirror's `osv`, by ecosystem. */
export async function readRealAdvisories(folders) {
  const byEcosystem = new Map();
  for (const folder of folders.filter((one) => existsSync(one))) {
    for (const ecosystem of readdirSync(folder).filter((name) => existsSync(join(folder, name, "all.zip")))) {
      const records = [...(byEcosystem.get(ecosystem) ?? []), ...(await textsIn(join(folder, ecosystem, "all.zip")))];
      byEcosystem.set(ecosystem, [...new Map(records.map((record) => [record.id, record])).values()]);
    }
  }
  return byEcosystem;
}

/** Yields `[id, text]` for `count` copies of some records, the real ones first. */
function* copiesOf(records, count, variety) {
  const templates = variety
    .shuffled(records, ({ id }) => id)
    .map(({ id, text }) => ({ id, fill: variety.template(JSON.stringify({ ...JSON.parse(text), id: undefined })) }));
  const seen = new Set();
  for (let at = 0; seen.size < count; at++) {
    const { id: original, fill } = templates[at % templates.length];
    const copy = Math.floor(at / templates.length);
    const id = variety.advisoryFor(original, copy);
    if (!seen.has(id)) yield [id, `{"id":"${id}",${fill(copy).slice(1)}`];
    seen.add(id);
  }
}

/** Yields copies of malware reports, each about a package of its own. */
function* malwareReports(reports, count) {
  for (let at = 0; at < count; at++) {
    const record = JSON.parse(reports[at % reports.length].text);
    const name = `${record.affected[0].package.name}-${at.toString(36)}`;
    const affected = [{ ...record.affected[0], package: { ecosystem: "npm", name } }];
    const id = `MAL-2025-${1_000_000 + at}`;
    yield [id, JSON.stringify({ ...record, id, summary: `Malicious code in ${name} (npm)`, aliases: [], affected })];
  }
}

/** The CVEs that have kernel records: every other one of the last, so that they are not all in Chainguard's too. */
export const kernelCves = (cves, count) => cves.slice(-2 * count).filter((_, at) => at % 2 === 0);

function* recordsOf(ecosystem, real, { cves, share, variety }) {
  const count = Math.round((RECORDS[ecosystem] ?? real.length) * share) || 1;
  const isMalware = ({ id }) => id.startsWith("MAL-");
  if (ecosystem === "Chainguard" || ecosystem === "Wolfi") {
    for (const notice of smallNotices(count, cves, ecosystem)) yield [notice.id, JSON.stringify(notice)];
  } else if (ecosystem === "Ubuntu") {
    for (const cve of kernelCves(cves, KERNEL_RECORDS * share)) yield kernelRecord(cve);
    // The copies get ids that end in their number, so none has the id of a kernel's record.
    yield* copiesOf(real, count - KERNEL_RECORDS * share, variety);
  } else if (ecosystem === "npm" && real.some(isMalware)) {
    yield* copiesOf(
      real.filter((record) => !isMalware(record)),
      NPM_FLAWS * share,
      variety,
    );
    yield* malwareReports(real.filter(isMalware), count - NPM_FLAWS * share);
  } else yield* copiesOf(real, count, variety);
}

/** Writes one ecosystem's zip from `[id, text]` pairs. */
export function writeEcosystem(mirror, ecosystem, records) {
  mkdirSync(join(mirror, "osv", ecosystem), { recursive: true });
  writeZip(
    join(mirror, "osv", ecosystem, "all.zip"),
    (function* () {
      for (const [id, text] of records) yield [`${id}.json`, text];
    })(),
  );
}

export function writeAdvisories(mirror, byEcosystem, options) {
  for (const [ecosystem, real] of byEcosystem) writeEcosystem(mirror, ecosystem, recordsOf(ecosystem, real, options));
}
