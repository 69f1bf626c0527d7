// Turns what running activities report into a line of progress, with an estimate of the time that is left.
import { groupBy, sum } from "../common/lists.js";
import { PARALLEL_SHARDS, type Shard } from "./shards.js";

/** What an activity says about itself every second. */
export interface Heartbeat {
  /** The part that is being staged, or else the job's name. */
  what: string;
  done: number;
  /** It is 0 where it is not known. */
  total: number;
  /** How long it has been at work, not counting its download or its wait for a thread. */
  seconds?: number;
  shard?: Shard;
}

const JOB_LABELS: Record<string, string> = {
  observe: "recording",
  reconcile: "reconciling",
  planMap: "indexing",
  mapShard: "mapping",
  indexRevisions: "indexing revisions",
  indexKeys: "indexing CVEs",
};

const WHOLE: Shard = { index: 0, count: 1 };

/** Counts a step's finished shards. A workflow schedules them in order, and keeps a fixed number pending while it can. */
function countFinished(taken: Heartbeat[], pending: number): number {
  const { count } = taken[0]?.shard ?? WHOLE;
  if (pending < PARALLEL_SHARDS) return Math.max(0, count - pending);
  return Math.max(...taken.map(({ shard = WHOLE }) => shard.index)) + 1 - taken.length;
}

/** Estimates a step from the shards that workers have taken, some of which still wait for a thread. */
function estimate(taken: Heartbeat[], pending: number): { share: number; secondsLeft: number } {
  const { count } = taken[0]?.shard ?? WHOLE;
  const running = taken.filter(({ done }) => done > 0);
  const shardsUnderWay = sum(running.map(({ done, total }) => Math.min(1, done / total)));
  const shardsDone = countFinished(taken, pending) + shardsUnderWay;
  const secondsPerShard = sum(running.map(({ seconds = 0 }) => seconds)) / shardsUnderWay;
  return { share: shardsDone / count, secondsLeft: ((count - shardsDone) * secondsPerShard) / running.length };
}

function describeSeconds(seconds: number): string {
  return seconds < 90 ? `${Math.ceil(seconds / 10) * 10} s` : `${Math.round(seconds / 60)} min`;
}

function describeStep(what: string, taken: Heartbeat[], pending: number): string[] {
  const running = taken.filter(({ done }) => done > 0);
  if (running.length === 0) return [];
  const label = JOB_LABELS[what] ?? what;
  const isMeasurable = running.every(({ total }) => total > 0);
  if (!isMeasurable) return [`${label} ${sum(running.map(({ done }) => done)).toLocaleString("en-US")}`];
  const { share, secondsLeft } = estimate(taken, pending);
  const left = secondsLeft >= 1 ? ` (about ${describeSeconds(secondsLeft)} left)` : "";
  return [`${label} ${Math.floor(100 * share)}%${left}`];
}

/** Describes each step that has begun, as in `Ubuntu 40% (about 2 min left)`. `pending` counts the workflow's activities. */
export function describeSteps(heartbeats: readonly Heartbeat[], pending: number): string[] {
  return [...groupBy(heartbeats, ({ what }) => what)].flatMap(([what, taken]) => describeStep(what, taken, pending));
}
