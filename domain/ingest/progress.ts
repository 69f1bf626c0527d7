// Turns what running activities report into a line of progress, with an estimate of the time that is left.
import { groupBy, sum } from "../common/lists.js";
import type { Shard } from "./shards.js";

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
};

const WHOLE: Shard = { index: 0, count: 1 };

/** Estimates a step from its running shards. They start in order, so those before them are done. */
function estimate(running: Heartbeat[]): { share: number; secondsLeft: number } {
  const { count } = running[0]?.shard ?? WHOLE;
  const started = Math.max(...running.map(({ shard = WHOLE }) => shard.index)) + 1;
  const shardsUnderWay = sum(running.map(({ done, total }) => Math.min(1, done / total)));
  const shardsDone = started - running.length + shardsUnderWay;
  const secondsPerShard = sum(running.map(({ seconds = 0 }) => seconds)) / shardsUnderWay;
  return { share: shardsDone / count, secondsLeft: ((count - shardsDone) * secondsPerShard) / running.length };
}

function describeSeconds(seconds: number): string {
  return seconds < 90 ? `${Math.ceil(seconds / 10) * 10} s` : `${Math.round(seconds / 60)} min`;
}

function describeStep(what: string, running: Heartbeat[]): string {
  const label = JOB_LABELS[what] ?? what;
  const isMeasurable = running.every(({ total }) => total > 0);
  if (!isMeasurable) return `${label} ${sum(running.map(({ done }) => done)).toLocaleString("en-US")}`;
  const { share, secondsLeft } = estimate(running);
  const left = secondsLeft >= 1 ? ` (about ${describeSeconds(secondsLeft)} left)` : "";
  return `${label} ${Math.floor(100 * share)}%${left}`;
}

/** Describes each step that has begun, as in `Ubuntu 40% (about 2 min left)`. */
export function describeSteps(heartbeats: readonly Heartbeat[]): string[] {
  const started = heartbeats.filter(({ done }) => done > 0);
  return [...groupBy(started, ({ what }) => what)].map(([what, running]) => describeStep(what, running));
}
