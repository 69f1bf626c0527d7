// A store driven by the real jobs, in this process. It takes the workflows' steps without a Temporal server.
import { randomUUID } from "node:crypto";
import { linkSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { JOBS } from "../../activities/jobs.js";
import { readLatestManifest } from "../../buckets/generations/generations.js";
import { Store } from "../../buckets/store.js";
import { Refusal } from "../../domain/common/errors.js";
import { shardsOf } from "../../domain/ingest/shards.js";
import { parseDetails, readDocument } from "../../features/cves/stored/document.js";
import { describeSources } from "../../features/status/sources.js";
import { SOURCE_NAMES } from "../../sources/registry.js";
import { writeFiles } from "../../sources/sample/index.js";
import { Generation } from "../../warehouse/generations/generation.js";
import { mergeSegments } from "../../warehouse/publish/compact.js";
import { scratchFolder } from "./processes.js";

export async function mirrorOf(files) {
  const folder = scratchFolder();
  await writeFiles(folder, files);
  return folder;
}

function refused(error) {
  if (!(error instanceof Refusal)) throw error;
  return { error: error.message };
}

export class Lake {
  static async open(settings = {}, access = {}) {
    const data = scratchFolder();
    const lake = new Lake();
    lake.data = data;
    lake.settings = { bucket: join(data, "bucket"), s3Endpoint: null, cache: join(data, "cache"), ...settings };
    lake.store = await Store.open(lake.settings);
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
  async stage(from, { sources = SOURCE_NAMES, ...options } = {}) {
    const mirror = from.urls ? null : typeof from === "string" ? from : await mirrorOf(from);
    const request = {
      store: "test",
      sources,
      origin: { mirror, offline: false, urls: from.urls ?? {}, files: options.files },
      ...options,
    };
    const staged = [];
    for (const source of sources) {
      const planned = await JOBS.planSource(this.context, request, source).catch(refused);
      if (planned === null) continue;
      const parts = [];
      for (const { part, job, error } of Array.isArray(planned) ? planned : []) {
        const reading = job && JOBS.stagePart(this.context, request, { source, part, job });
        parts.push({ part, error, ...(await reading?.then((read) => ({ read }), refused)) });
      }
      staged.push({ source, parts, error: planned.error });
    }
    const time = options.asOf ?? options.now ?? new Date().toISOString();
    const origin = mirror === null ? "live" : "mirror";
    const batch = {
      kind: "batch",
      id: randomUUID(),
      origin,
      time,
      backfilled: "asOf" in options,
      sample: false,
      sources: staged,
    };
    // As Temporal would pass it on.
    return JSON.parse(JSON.stringify(batch));
  }

  /** Everything up to the commit, which the returned function makes. */
  async derive(work, shardCount = undefined) {
    const prepared = await JOBS.preparePublish(this.context, work);
    if (prepared.done) return async () => prepared.done;
    const { draft, epssChanged } = prepared;
    const count = shardCount ?? prepared.shards;
    const shards = shardsOf(count);
    const derived = [];
    for (const shard of shards) derived.push(await JOBS.observe(this.context, draft, shard));
    const observed = [...derived];
    if (epssChanged) derived.push(await JOBS.indexEpss(this.context, draft));
    for (const shard of shards) derived.push(await JOBS.reconcile(this.context, draft, observed, shard));
    return () => JOBS.commitPublish(this.context, draft, derived);
  }

  async publish(work, shardCount = undefined) {
    return (await this.derive(work, shardCount))();
  }

  async ingest(from, { shards = undefined, ...options } = {}) {
    const batch = await this.stage(from, options);
    const errors = batch.sources
      .flatMap(({ error, parts }) => [error, ...parts.map((part) => part.error)])
      .filter(Boolean);
    return { ...(await this.publish(batch, shards)), errors, batch };
  }

  /** What the ingest workflow does after its publish. */
  async followUp({ time = new Date().toISOString(), recompute = true } = {}) {
    const plan = await JOBS.planMap(this.context, randomUUID(), time);
    for (const shard of shardsOf(plan?.shards ?? 0))
      plan.results.derived.push(await JOBS.mapShard(this.context, plan, shard));
    if (plan) await this.publish(plan.results);
    if (recompute) await this.publish(await JOBS.recomputeAnswers(this.context, randomUUID(), time));
  }

  rebuild(shardCount = undefined) {
    return this.publish({ kind: "rebuild", id: randomUUID(), time: new Date().toISOString() }, shardCount);
  }

  async compact(dueAt = 2) {
    return this.publish({
      kind: "compaction",
      id: randomUUID(),
      merges: await mergeSegments(this.store, () => undefined, dueAt),
    });
  }

  manifest() {
    return readLatestManifest(this.store.bucket);
  }

  async read(work) {
    return (await Generation.latest(this.store)).use(work);
  }

  sql(query) {
    return this.read(async (generation) => {
      const rows = await (await generation.database()).rows(query);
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
  Store.open({ bucket: join(data, "bucket"), s3Endpoint: null, cache: join(data, "cache") });

/** Stored files never change, so hard links make a copy. */
export function linkStore(from, to) {
  for (const name of readdirSync(join(from, "bucket"), { recursive: true })) {
    const [source, target] = [from, to].map((data) => join(data, "bucket", name));
    mkdirSync(dirname(target), { recursive: true });
    if (statSync(source).isFile()) linkSync(source, target);
  }
}
