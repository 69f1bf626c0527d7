// A store driven by the workflows' own steps and the real jobs, in this process and without a Temporal server.
import { randomUUID } from "node:crypto";
import { linkSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { JOBS } from "../../activities/jobs.js";
import { commitManifest, readLatestManifest } from "../../buckets/generations/generations.js";
import { Refusal } from "../../domain/common/errors.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { parseDetails } from "../../features/cves/stored/document.js";
import { readDocument } from "../../features/cves/stored/read.js";
import { openStore } from "../../features/schema.js";
import { describeSources } from "../../features/status/sources.js";
import { SOURCE_NAMES } from "../../sources/registry.js";
import { writeFiles } from "../../sources/sample/index.js";
import { Generation } from "../../warehouse/generations/generation.js";
import { mergeSegments } from "../../warehouse/publish/compact.js";
import { backfillSteps, historyIndexSteps } from "../../workflows/steps/backfill.js";
import { mapSteps, recomputeSteps } from "../../workflows/steps/followers.js";
import { batchOf, nextPass, stageSource } from "../../workflows/steps/ingest.js";
import { projectSteps } from "../../workflows/steps/projects.js";
import { publishSteps } from "../../workflows/steps/publish.js";
import { scratchFolder } from "./processes.js";

export async function mirrorOf(files) {
  const folder = scratchFolder();
  await writeFiles(folder, files);
  return folder;
}

/** A refusal goes into the report, as in a workflow. Any other error fails the test. */
function describeRefusal(error) {
  if (!(error instanceof Refusal)) throw error;
  return error.message;
}

/** Temporal passes values as JSON. */
const overTheWire = (value) => (value === undefined ? value : JSON.parse(JSON.stringify(value)));

export class Lake {
  static async open(settings = {}, access = {}) {
    const data = scratchFolder();
    const lake = new Lake();
    lake.data = data;
    lake.settings = { bucket: join(data, "bucket"), s3Endpoint: null, cache: join(data, "cache"), ...settings };
    lake.store = await openStore(lake.settings);
    const defaults = { offline: false, nvdApiKey: null, githubToken: null, contact: null, pauseFactor: 0 };
    lake.context = {
      store: lake.store,
      access: { ...defaults, ...access },
      outbound: {
        smtp: null,
        outbox: null,
        from: "lake@example.com",
        secretFile: join(data, "secret"),
        pauseFactor: 0,
      },
      progress: () => undefined,
    };
    return lake;
  }

  /** `from` is a mirror's files, a mirror's folder or URL, or `{urls}` for loopback upstreams. */
  async stage(from, options = {}) {
    return this.stageRequest(await this.requestFor(from, options));
  }

  async requestFor(from, { sources = SOURCE_NAMES, ...options }) {
    const mirror = from.urls ? null : typeof from === "string" ? from : await mirrorOf(from);
    return {
      store: "test",
      sources,
      origin: { mirror, offline: false, urls: from.urls ?? {}, files: options.files },
      ...options,
    };
  }

  async stageRequest(request) {
    const staged = await mapConcurrently(request.sources, 1, (source) =>
      stageSource(this.activitiesWith({}), { request, source }, describeRefusal),
    );
    return overTheWire(batchOf(request, randomUUID(), staged));
  }

  /** Gives the activities as a workflow sees them. `wrappers` can step in around some of them, by name. */
  activitiesWith(wrappers) {
    const activities = Object.entries(JOBS).map(([name, job]) => {
      const run = async (...args) => overTheWire(await job(this.context, ...args));
      return [name, (...args) => (wrappers[name] ? wrappers[name](() => run(...args)) : run(...args))];
    });
    return () => Object.fromEntries(activities);
  }

  /** `shards` replaces the number of shards that the store would choose. `beforeCommit` runs before each commit. */
  publish(request, { shards = undefined, beforeCommit = async () => undefined } = {}) {
    const activitiesFor = this.activitiesWith({
      preparePublish: (run) => run().then((prepared) => ({ ...prepared, shards: shards ?? prepared.shards })),
      commitPublish: (run) => beforeCommit().then(run),
      // The staged files are kept, so that a test can publish a batch twice.
      discardStaged: async () => undefined,
    });
    return publishSteps(activitiesFor, request);
  }

  /** Runs the passes of an ingest. `afterPass` is called when each has been published. */
  async ingest(from, { shards = undefined, afterPass = async () => undefined, ...options } = {}) {
    let request = await this.requestFor(from, options);
    for (let passes = 1; ; passes++) {
      const batch = await this.stageRequest(request);
      const errors = batch.sources
        .flatMap(({ error, parts }) => [error, ...parts.map((part) => part.error)])
        .filter(Boolean);
      const report = await this.publish(batch, { shards });
      await afterPass();
      request = nextPass(request, batch, passes);
      if (!request) return { ...report, errors, batch };
    }
  }

  /** What the ingest workflow does after its publish. */
  async followUp({ time = new Date().toISOString(), recompute = true } = {}) {
    const run = { activitiesFor: this.activitiesWith({}), publish: (request) => this.publish(request), time };
    await mapSteps({ ...run, id: randomUUID() });
    if (await run.activitiesFor().hasProjects()) await projectSteps(run.activitiesFor, time);
    if (recompute) await recomputeSteps({ ...run, id: randomUUID() });
    if ((await run.activitiesFor().planFollowUp(false)).history) await historyIndexSteps({ ...run, id: randomUUID() });
  }

  /** Backfills one archive and indexes it, and returns its report. `wrappers` are as for `activitiesWith`. */
  async backfill(source, location, { since = null, wrappers = {} } = {}) {
    const activitiesFor = this.activitiesWith(wrappers);
    const run = {
      activitiesFor,
      publish: (request) => this.publish(request),
      id: randomUUID(),
      giveWay: async () => undefined,
    };
    const request = { origin: { offline: true }, archives: [{ source, location, since }] };
    const { archives } = await backfillSteps(run, request, describeRefusal);
    await historyIndexSteps(run);
    return archives[0];
  }

  rebuild(shards = undefined) {
    return this.publish({ kind: "rebuild", id: randomUUID(), time: new Date().toISOString() }, { shards });
  }

  /** The rebuild that a worker runs after an upgrade. */
  upgrade(options = {}) {
    const request = { kind: "rebuild", onlyIfOutdated: true, id: randomUUID(), time: new Date().toISOString() };
    return this.publish(request, options);
  }

  async compact(dueAt = 2) {
    return this.publish({
      kind: "compaction",
      id: randomUUID(),
      merges: await mergeSegments(this.store, () => undefined, dueAt),
    });
  }

  /** Commits the manifest that another release would have written. `change` edits a copy of the newest one. */
  async rewriteManifest(change) {
    const manifest = structuredClone(await this.manifest());
    change(manifest);
    await commitManifest(this.store.bucket, { ...manifest, generation: manifest.generation + 1 });
  }

  manifest() {
    return readLatestManifest(this.store.bucket);
  }

  async read(work) {
    return (await Generation.latest(this.store)).use(work);
  }

  sql(query) {
    return this.read(async (generation) => {
      const rows = await generation.query(query);
      return JSON.parse(JSON.stringify(rows, (_, value) => (typeof value === "bigint" ? Number(value) : value)));
    });
  }

  async column(query) {
    return (await this.sql(query)).map((row) => Object.values(row)[0]);
  }

  /** The stored details of a CVE, or null. */
  cve(id) {
    return this.read((generation) => {
      const document = readDocument(generation, id);
      return document && parseDetails(document);
    });
  }

  async source(name, now = Date.now()) {
    return describeSources(await this.manifest(), now).find((source) => source.name === name);
  }
}

export const storeIn = (data) =>
  openStore({ bucket: join(data, "bucket"), s3Endpoint: null, cache: join(data, "cache") });

/** Stored files never change, so hard links make a copy. */
export function linkStore(from, to) {
  for (const name of readdirSync(join(from, "bucket"), { recursive: true })) {
    const [source, target] = [from, to].map((data) => join(data, "bucket", name));
    mkdirSync(dirname(target), { recursive: true });
    if (statSync(source).isFile()) linkSync(source, target);
  }
}
