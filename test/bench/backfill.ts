// Backfills SYNTHETIC repositories of CVE records, against one process that only reads and parses the same files.
import { join } from "node:path";
import { ZipArchive } from "../../sources/formats/zip.js";
import { sourceNamed } from "../../sources/registry.js";
import { readChanges } from "../../sources/git/changes.js";
import { listCommits } from "../../sources/git/repository.js";
import { cvePath } from "../../sources/cvelist/record.js";
import { importCommits } from "../support/git.js";
import { linkStore } from "../support/lake.js";
import { launch, scratchFolder } from "../support/processes.js";
import { lookupSlowdown } from "./lookups.js";
import { bytesIn, MIB, peakMemory, report, timed } from "./report.js";
import { existsSync, readdirSync } from "node:fs";

const RECORDS_PER_COMMIT = 6;
const UPDATES_PER_COMMIT = 4;

/** Returns real records of the mirror, to be given new ids. */
function templatesIn(mirror) {
  const [name] = readdirSync(join(mirror, "cvelist")).filter((one) => one.endsWith(".zip"));
  return ZipArchive.with(name, join(mirror, "cvelist", name), (zip) => {
    const members = [...zip.members()].filter(({ path }) => /CVE-.*\.json$/.test(path));
    const step = Math.ceil(members.length / 2000);
    return members.filter((_, index) => index % step === 0).map((member) => JSON.parse(zip.content(member).toString()));
  });
}

/** Each commit adds some records and changes some earlier ones. */
function* syntheticCommits(count, templates) {
  const fileOf = (number, version) => {
    const cveId = `CVE-${2000 + (number % 25)}-${100_000 + Math.floor(number / 25)}`;
    const template = templates[number % templates.length];
    const cna = { ...template.containers.cna, title: `Version ${version}` };
    const record = {
      ...template,
      cveMetadata: { ...template.cveMetadata, cveId },
      containers: { ...template.containers, cna },
    };
    return [cvePath(cveId), JSON.stringify(record, null, 2)];
  };
  for (let commit = 0; commit < count; commit++) {
    const known = (commit + 1) * RECORDS_PER_COMMIT;
    const added = Array.from({ length: RECORDS_PER_COMMIT }, (_, index) => known - 1 - index);
    const changed = Array.from({ length: UPDATES_PER_COMMIT }, (_, index) => (commit * 7919 + index * 104_729) % known);
    const files = Object.fromEntries([...added, ...changed].map((number) => fileOf(number, commit)));
    yield { time: Date.parse("2023-01-01") + commit * 900_000, files };
  }
}

async function readAndParse(folder) {
  const repository = { folder, tip: "HEAD" };
  const commits = await listCommits(repository);
  const comparisons = commits.map(({ id }, index) => ({ commit: id, parent: commits[index - 1]?.id ?? null }));
  let files = 0;
  for await (const { content } of readChanges(repository, comparisons, sourceNamed("cvelist").archive.holds))
    if (JSON.parse(content.toString())) files++;
  return files;
}

async function backfillCopy(from, folder) {
  const data = scratchFolder();
  linkStore(from, data);
  const { pid, ended } = launch(["backfill", "cvelist", "--repo", folder, "--data", data]);
  let memory = 0;
  const watch = setInterval(() => (memory = existsSync(`/proc/${pid}/fd/0`) ? peakMemory(pid) : memory), 500);
  const { seconds, result } = await timed(() => ended.finally(() => clearInterval(watch)));
  if (result.code !== 0) throw new Error(result.stderr);
  return { data, seconds, memory };
}

export async function benchBackfill({ data, from, rounds }) {
  const templates = await templatesIn(from);
  const runs = [];
  for (const commits of [5000, 50_000]) {
    const { folder } = await importCommits(syntheticCommits(commits, templates));
    const floor = await timed(() => readAndParse(folder));
    const run = await backfillCopy(data, folder);
    runs.push({ ...run, floor: floor.seconds });
    const stored = bytesIn(join(run.data, "bucket"), /upstream_/) / MIB;
    report(
      `Backfill, ${commits} commits`,
      `${run.seconds.toFixed(0)} s, floor ${floor.seconds.toFixed(0)} s; ${floor.result} files in ${stored.toFixed(0)} MiB`,
    );
  }
  const [small, large] = runs;
  const ratio = (measure, value, most) =>
    report(measure, `${value.toFixed(2)} times`, `at most ${most}`, value <= most);
  ratio("Backfill against its floor", large.seconds / large.floor, 4);
  ratio("Ten times the commits", large.seconds / small.seconds, 12);
  report(
    "Backfill's peak memory",
    `${(large.memory / MIB).toFixed(0)} MiB`,
    "at most 1536 MiB",
    large.memory <= 1536 * MIB,
  );
  ratio("Look-ups after a backfill", await lookupSlowdown(data, large.data, rounds), 1.1);
}
