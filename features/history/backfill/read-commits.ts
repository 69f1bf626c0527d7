// Stores the records that some commits of a repository change.
import type { Manifest } from "../../../buckets/generations/manifest.js";
import { canonicalJson, sha256 } from "../../../domain/common/canonical-json.js";
import { mebibytes, shorten } from "../../../domain/common/text.js";
import { latest } from "../../../domain/common/time.js";
import { afterRun, type Mark } from "../../../domain/history/spans.js";
import { type ChangedFile, commitsChanging, MAX_FILE_BYTES, readChanges } from "../../../sources/git/changes.js";
import type { Repository } from "../../../sources/git/repository.js";
import { sourceNamed } from "../../../sources/registry.js";
import type { Source, SourceArchive } from "../../../sources/source.js";
import { DatasetWriter } from "../../../warehouse/datasets/writer.js";
import { type Generation, withGeneration } from "../../../warehouse/generations/generation.js";
import { quarantineReason } from "../../../warehouse/ingest/parse-record.js";
import { UPSTREAM_FILES, UPSTREAM_RECORDS } from "../../../warehouse/ledger/archive.js";
import type { JobContext } from "../../job-context.js";
import { type StoredArchive, storedArchives } from "../archives.js";
import { type CommitStep, openArchive } from "./plan-commits.js";
import { PROBLEMS_NAMED, type StepResult, stepResults } from "./step.js";

const FILES_BETWEEN_CHECKS = 500;

/** The records of one file as RFC 8785 JSON by id, with the reasons why any others in it could not be read. */
interface ParsedFile {
  records: Map<string, string>;
  problems: string[];
}

function parseFile(source: Source, archive: SourceArchive, { path, content }: ChangedFile): ParsedFile {
  const parsed: ParsedFile = { records: new Map(), problems: [] };
  const attempt = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      parsed.problems.push(quarantineReason(error));
    }
  };
  if (content === "too_large") parsed.problems.push(`it is larger than ${mebibytes(MAX_FILE_BYTES)}`);
  if (typeof content === "string") return parsed;
  attempt(() => {
    for (const value of archive.recordsIn(path, content)) {
      attempt(() => {
        const { id, record } = source.identify(value);
        parsed.records.set(id, canonicalJson(record));
      });
    }
  });
  return parsed;
}

/** Writes what a step's commits did to each file. */
class FileLog {
  readonly counts = { stored: 0, skipped: 0 };
  readonly problems: string[] = [];
  private readonly marks: Map<string, Mark>;

  constructor(
    private readonly step: CommitStep,
    private readonly generation: Generation,
    private readonly writer: DatasetWriter,
  ) {
    this.marks = new Map(step.commits.map((mark) => [mark.commit, mark]));
  }

  written(commit: string, path: string, id: string, record: string): void {
    const bytes = Buffer.from(record);
    const hash = sha256(bytes);
    if (!this.generation.pack(UPSTREAM_RECORDS).get(hash)) this.writer.pack(UPSTREAM_RECORDS).put(hash, bytes);
    this.addRow(commit, { path, id, hash, problem: null });
    this.counts.stored++;
  }

  deleted(commit: string, path: string): void {
    this.addRow(commit, { path, id: null, hash: null, problem: null });
  }

  skipped(commit: string, path: string, reason: string): void {
    const problem = shorten(reason, 200);
    this.addRow(commit, { path, id: null, hash: null, problem });
    if (++this.counts.skipped <= PROBLEMS_NAMED) this.problems.push(`${path} in ${commit.slice(0, 12)}: ${problem}`);
  }

  private addRow(commit: string, file: Record<"path" | "id" | "hash" | "problem", string | null>): void {
    const { source, id: archive } = this.step.archive;
    const { position, time } = this.marks.get(commit) ?? {};
    this.writer
      .table(UPSTREAM_FILES)
      .add({ source, archive, position, commit_id: commit, committed_at: time, ...file });
  }
}

type Parse = (file: ChangedFile) => ParsedFile;

/** Returns the function that logs a file which holds one record. A file that holds none is passed over. */
function recordLogger(log: FileLog, parse: Parse): (file: ChangedFile) => void {
  return (file) => {
    const { commit, path, content } = file;
    if (content === "deleted") log.deleted(commit, path);
    const { records, problems } = parse(file);
    for (const [id, record] of records) log.written(commit, path, id, record);
    for (const problem of problems) log.skipped(commit, path, problem);
  };
}

/** Returns the entries of the last catalogue that can be read, up to a commit. */
async function lastCatalogue(repository: Repository, archive: SourceArchive, upTo: string, parse: Parse) {
  for (const commit of await commitsChanging(repository, archive.catalogue ?? "", upTo)) {
    for await (const file of readChanges(repository, [{ commit, parent: null }], archive.holds)) {
      const { records } = parse(file);
      if (records.size > 0) return records;
    }
  }
  return new Map<string, string>();
}

/** Returns the function that logs how a catalogue's entries differ from those before. */
function catalogueLogger(log: FileLog, parse: Parse, fileName: string, entries: Map<string, string>) {
  return (file: ChangedFile): void => {
    const { commit, path } = file;
    const { records, problems } = parse(file);
    for (const problem of problems) log.skipped(commit, path, problem);
    for (const [id, record] of records) {
      if (entries.get(id) !== record) log.written(commit, `${fileName}#${id}`, id, record);
      entries.set(id, record);
    }
    // Only a catalogue that was read whole proves that an entry was removed.
    if (records.size === 0 || problems.length > 0) return;
    for (const id of [...entries.keys()].filter((one) => !records.has(one))) {
      log.deleted(commit, `${fileName}#${id}`);
      entries.delete(id);
    }
  };
}

async function loggerFor(step: CommitStep, repository: Repository, archive: SourceArchive, log: FileLog) {
  const parse: Parse = (file) => parseFile(sourceNamed(step.archive.source), archive, file);
  const { catalogue } = archive;
  if (catalogue === undefined) return recordLogger(log, parse);
  const first = step.commits[0]?.commit ?? "";
  const entries = await lastCatalogue(repository, archive, step.parent ?? first, parse);
  // The first commit that is read has every entry, even if its own catalogue is broken.
  if (step.parent === null) for (const [id, record] of entries) log.written(first, `${catalogue}#${id}`, id, record);
  return catalogueLogger(log, parse, catalogue, entries);
}

function archivesAfter(manifest: Manifest, step: CommitStep): StoredArchive[] {
  const stored = storedArchives(manifest);
  const before = stored.find(({ id }) => id === step.archive.id);
  const read = afterRun(before?.read, step);
  const through = latest([before?.through, step.through]) ?? read.newest.time;
  const after = { ...step.archive, read, through: through > read.newest.time ? through : read.newest.time };
  return [...stored.filter((archive) => archive !== before), after].sort((a, b) => a.id - b.id);
}

export async function readCommits(context: JobContext, manifest: Manifest, step: CommitStep): Promise<StepResult> {
  const { store, progress } = context;
  const { commits, parent, request } = step;
  const { archive } = sourceNamed(request.source);
  if (!archive) throw new Error(`The source ${request.source} has no archive.`);
  const repository = await openArchive(context, request, parent ?? commits[0]?.commit);
  const comparisons = commits.map(({ commit }, index) => ({ commit, parent: commits[index - 1]?.commit ?? parent }));

  return withGeneration(store, { manifest, datasets: [UPSTREAM_RECORDS] }, (generation) =>
    DatasetWriter.with(store, { layer: 0 }, async (writer) => {
      const log = new FileLog(step, generation, writer);
      const logFile = await loggerFor(step, repository, archive, log);
      let files = 0;
      for await (const file of readChanges(repository, comparisons, archive.holds)) {
        logFile(file);
        progress(++files);
        if (files % FILES_BETWEEN_CHECKS === 0) await writer.flushIfLarge();
      }
      const results = stepResults(manifest, archivesAfter(manifest, step), await writer.flush());
      return { counts: { read: commits.length, ...log.counts }, problems: log.problems, results };
    }),
  );
}
