// The jobs that keep the projects' findings current. They follow the change feed, judge only the projects that a change
// touches, and then turn the projects' notices into alerts. Their arguments and results hold no project's name.
import { setImmediate } from "node:timers/promises";
import { type Static, Type } from "@sinclair/typebox";
import { readLatestManifest } from "../../buckets/generations/generations.js";
import type { Manifest } from "../../buckets/generations/manifest.js";
import { PrivateCollection } from "../../buckets/private/collection.js";
import type { Bucket } from "../../buckets/storage/bucket.js";
import { canonicalJson, sha256 } from "../../domain/common/canonical-json.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { counted } from "../../domain/common/text.js";
import { doubt, type Doubt } from "../../domain/coverage/doubt.js";
import { getOrCompute } from "../../domain/matching/memoize.js";
import { groupIntoAlerts } from "../../domain/projects/alerts.js";
import { SOURCES } from "../../sources/registry.js";
import { Generation } from "../../warehouse/generations/generation.js";
import { literal } from "../../warehouse/sql/database.js";
import type { JobContext } from "../job-context.js";
import { mapCursor } from "../nixpkgs/mapping/state.js";
import { WATCHES } from "../notifications/watches/store.js";
import type { ReadContext } from "../status/coverage.js";
import { ALERTS } from "./alerts.js";
import { PARALLEL_PROJECTS } from "./candidates.js";
import { flawWithIds } from "./flaws.js";
import { rejudge, withoutMeter } from "./judge.js";
import { type Entry, Portfolio, type Snapshot } from "./portfolio.js";
import { storedDeadlines } from "./stored/deadlines.js";
import { sharesHash } from "./stored/keys.js";
import { type Project, PROJECTS } from "./stored/project.js";
import { announceChange, PROJECT_CHANGES, reviseProject } from "./stored/revisions.js";

const PositionSchema = Type.Object({
  generation: Type.Number(),
  /** The number of the last change that the projects have been judged by. */
  change: Type.Number(),
  /** A hash of what else decides findings. When it differs, every project is judged. */
  circumstances: Type.String(),
});
export type Position = Static<typeof PositionSchema>;

const positionDocument = (bucket: Bucket) =>
  new PrivateCollection("project-follower", PositionSchema).document(bucket, "position");

/** Returns a doubt if the counts of some projects come from older data than a server has. */
export async function doubtsOnCounts(bucket: Bucket, { generation }: ReadContext, entries: Snapshot): Promise<Doubt[]> {
  const position = await positionDocument(bucket).read();
  if ((position?.generation ?? 0) >= generation.number) return [];
  const behind = entries.filter(({ project }) => project.judged.generation < generation.number).length;
  return behind === 0
    ? []
    : [doubt("stale", `the counts of ${counted(behind, "project")} wait for a worker to apply the newest data`)];
}

/** The changes that can alter a finding. */
const KINDS = [
  ...["advisory_added", "advisory_updated", "advisory_withdrawn"],
  ...["cve_added", "cve_updated", "fix_stated", "pkgset_verdict"],
  ...["cve_rescored", "cve_rejected", "kev_added", "kev_removed"],
];
/** With more changed flaws than this, judging every project is quicker than finding out which they touch. */
const MAX_FLAWS = 20_000;

/** Hashes what changes findings without an entry in the feed: which parts are loaded, the rules, and the deadlines. */
async function circumstancesOf(bucket: Bucket, manifest: Manifest, rules: string): Promise<string> {
  const loaded = SOURCES.filter(({ claims }) => claims).flatMap(({ name }) => {
    const parts = Object.entries(manifest.sources[name]?.parts ?? {});
    return parts.flatMap(([part, { loadedAt }]) => (loadedAt === null ? [] : [`${name}/${part}`]));
  });
  const channels = mapCursor(manifest) !== undefined;
  return sha256(canonicalJson([loaded.sort(), channels, rules, await storedDeadlines(bucket)]));
}

/** Returns the ids of the flaws that have changed since a position. The operator's own advisories are not in the feed. */
async function changedIds(generation: Generation, since: Position): Promise<string[]> {
  const confidential = SOURCES.filter((source) => source.confidential && source.name in generation.manifest.sources);
  const ofFeed = `SELECT id FROM changes WHERE seq > ${since.change} AND kind IN (${KINDS.map(literal).join()})`;
  const ofOwn = confidential.map(
    ({ name }) => `SELECT id FROM observations WHERE source = ${literal(name)} AND generation > ${since.generation}`,
  );
  const rows = await generation.query<{ id: string }>(
    `SELECT DISTINCT id FROM (${[ofFeed, ...ofOwn].join(" UNION ALL ")}) LIMIT ${MAX_FLAWS + 1}`,
  );
  return rows.map(({ id }) => id);
}

/** Returns the hashes of what the changes since a position are about, or null if that may be anything. */
async function touchedHashes(
  generation: Generation,
  since: Position | null,
  now: Position,
): Promise<Set<number> | null> {
  if (since?.circumstances !== now.circumstances || since.generation > now.generation) return null;
  const hashes = new Set<number>();
  const ids = since.generation === now.generation ? [] : await changedIds(generation, since);
  if (ids.length > MAX_FLAWS) return null;
  for (const id of ids) {
    for (const hash of flawWithIds(generation, [id]).hashes) hashes.add(hash);
    // This runs on the worker's main thread, which must go on sending heartbeats.
    await setImmediate();
  }
  return hashes;
}

const portfolios = new WeakMap<Bucket, Portfolio>();

async function withProjects<T>(
  { store }: JobContext,
  time: string,
  work: (entries: Snapshot, generation: Generation) => Promise<T>,
): Promise<T> {
  const portfolio = getOrCompute(portfolios, store.bucket, (bucket) => new Portfolio(bucket), null);
  const newest = await Generation.latest(store);
  return newest.use(async (generation) =>
    work(await portfolio.current({ generation, now: Date.parse(time) }), generation),
  );
}

/** Tells whether a store has ever had a project or a watch. */
export async function hasProjects({ store: { bucket } }: Pick<JobContext, "store">): Promise<boolean> {
  if (portfolios.has(bucket)) return true;
  const manifest = await readLatestManifest(bucket);
  if (manifest.generation === 0) return false;
  return (await PROJECT_CHANGES.newest(bucket)) > 0 || (await WATCHES.newestVersions(bucket)).size > 0;
}

/** Returns the ids of the projects to judge, and the position that the follower is at once they are. */
export function planProjects(job: JobContext, time: string): Promise<{ due: string[]; position: Position }> {
  const { bucket, schema } = job.store;
  return withProjects(job, time, async (entries, generation) => {
    const { manifest } = generation;
    const rules = [
      ...schema.parts.datasets.map(({ version }) => version),
      ...SOURCES.map(({ parserVersion }) => parserVersion),
    ].join();
    const circumstances = await circumstancesOf(bucket, manifest, rules);
    const position = { generation: manifest.generation, change: manifest.lastChange, circumstances };
    const since = await positionDocument(bucket).read();
    const touched = await touchedHashes(generation, since, position);
    const isDue = ({ project, hashes }: Entry): boolean => {
      if (project.nextChangeAt !== null && project.nextChangeAt < time) return true;
      if (project.judged.generation >= manifest.generation && touched !== null) return false;
      const missedChanges = project.isUnconfirmed && project.judged.generation < (since?.generation ?? 0);
      return missedChanges || touched === null || hashes.some((own) => sharesHash(own, touched));
    };
    return { due: entries.filter(isDue).map(({ id }) => id), position };
  });
}

export async function judgeProjects({ store, progress }: JobContext, ids: string[], time: string): Promise<void> {
  const newest = await Generation.latest(store);
  await newest.use(async (generation) => {
    const context = withoutMeter({ generation, now: Date.parse(time) }, store.bucket);
    for (const [done, id] of ids.entries()) {
      progress(done, ids.length);
      await reviseProject(store.bucket, id, async (state) => (state ? rejudge(context, state) : undefined));
    }
  });
}

/** Takes out of a project the notices that are in an alert, and confirms it if its data is not older than `generation`. */
async function confirm(bucket: Bucket, { id, project: seen }: Entry, taken: number, generation: number): Promise<void> {
  await PROJECTS.document(bucket, id).update((project): Project | undefined => {
    if (project?.uid !== seen.uid) return undefined;
    const outbox = project.outbox.filter(({ seq }) => seq > taken);
    return { ...project, outbox, isUnconfirmed: project.isUnconfirmed && project.judged.generation < generation };
  });
  await announceChange(bucket, id);
}

/** Puts all waiting notices into one round of alerts, and moves the follower on. Returns the number of alerts. */
export function raiseAlerts(job: JobContext, position: Position, time: string): Promise<number> {
  const { bucket } = job.store;
  return withProjects(job, time, async (entries) => {
    // A run that died after writing its round left those notices in the projects. That round says which they are.
    const newest = await ALERTS.newest(bucket);
    const { taken: takenBefore = {} } = (await ALERTS.read(bucket, newest)) ?? {};
    const waiting = entries.filter(({ project }) => project.outbox.length > 0);
    const raised = waiting.flatMap(({ project: { name, uid, inForce, isWatch, outbox } }) => {
      const newest = inForce[0]?.upload.version ?? "";
      return outbox
        .filter(({ seq }) => seq > (takenBefore[uid] ?? 0))
        .map((notice) => ({ project: { name, version: notice.projectVersion ?? newest, isWatch }, notice }));
    });
    const alerts = groupIntoAlerts(raised);
    const taken = Object.fromEntries(waiting.map(({ project }) => [project.uid, project.lastNotice]));
    if (alerts.length > 0) await ALERTS.append(bucket, { alerts, taken }, newest);

    const canConfirm = ({ isUnconfirmed, judged }: Project): boolean =>
      isUnconfirmed && judged.generation >= position.generation;
    const unsettled = entries.filter(({ project }) => project.outbox.length > 0 || canConfirm(project));
    await mapConcurrently(unsettled, PARALLEL_PROJECTS, (entry) =>
      confirm(bucket, entry, taken[entry.project.uid] ?? 0, position.generation),
    );
    await positionDocument(bucket).update((stored) =>
      canonicalJson(stored) === canonicalJson(position) ? undefined : position,
    );
    return alerts.length;
  });
}
