import { ApplicationFailure, Context } from "@temporalio/activity";
import { Refusal } from "../domain/common/errors.js";
import { SECOND } from "../domain/common/time.js";
import type { IngestRequest } from "../domain/ingest/request.js";
import type { Outbound } from "../features/job-context.js";
import type { Access } from "../sources/upstreams.js";
import type { DatasetStore } from "../warehouse/datasets/schema.js";
import { type JobName, JOBS, LIGHT_JOBS, runJob } from "./jobs.js";
import type { ThreadPools } from "./threads/pools.js";
import { SharedProgress } from "./threads/shared-progress.js";
import type { Heartbeat } from "../domain/ingest/progress.js";
import type { Shard } from "../domain/ingest/shards.js";

/** The jobs as workflows see them: without the context, which the worker supplies. */
export type Activities = {
  [Name in JobName]: (typeof JOBS)[Name] extends (context: never, ...args: infer Args) => infer Result
    ? (...args: Args) => Result
    : never;
};

export interface ActivityDependencies {
  store: DatasetStore;
  access: Access;
  outbound: Outbound;
  threads: ThreadPools;
}

/** Tells whether a job waits on other machines: a live upstream, a mail server or a webhook's endpoint. */
function waitsOnNetwork(name: JobName, args: unknown[]): boolean {
  if (name === "stagePart") return (args[0] as IngestRequest).origin.mirror === null;
  // Reading an archive counts as waiting even from disk, so that it never takes a thread that a publish needs.
  return ["sendDigests", "deliverEvents", "mailAlerts", "planArchive", "readArchive"].includes(name);
}

/** Says what a job works on, for its heartbeats. */
function subjectOf(name: JobName, args: unknown[]): Pick<Heartbeat, "what" | "shard"> {
  if (name === "stagePart") return { what: (args[1] as { part: string }).part };
  if (name === "readArchive") return { what: `${args[1] as string}, file` };
  const isSharded = name === "observe" || name === "reconcile" || name === "mapShard";
  return { what: name, shard: isSharded ? (args.at(-1) as Shard) : undefined };
}

async function isRunning(workflowId: string): Promise<boolean> {
  const handle = Context.current().client.workflow.getHandle(workflowId);
  const described = await handle.describe().catch(() => null);
  return described?.status.name === "RUNNING";
}

/** Wraps every job as a Temporal activity, which reports its progress in heartbeats and passes on cancellation. */
export function createActivities({ store, access, outbound, threads }: ActivityDependencies): Activities {
  function dispatch(name: JobName, args: unknown[], progress: SharedProgress, signal: AbortSignal): Promise<unknown> {
    if (name in LIGHT_JOBS)
      return runJob(name, { store, access, outbound, progress: progress.report, signal, isRunning }, args);
    const pool = waitsOnNetwork(name, args) ? "fetching" : "computing";
    return threads.run(pool, { name, args, progressMemory: progress.memory });
  }

  async function runActivity(name: JobName, args: unknown[]): Promise<unknown> {
    const context = Context.current();
    const progress = new SharedProgress();
    const subject = subjectOf(name, args);
    let seconds = 0;
    const heartbeats = setInterval(() => {
      if (progress.position.done > 0) seconds++;
      context.heartbeat({ ...subject, ...progress.position, seconds } satisfies Heartbeat);
    }, SECOND);
    context.cancellationSignal.addEventListener("abort", () => progress.cancel());
    try {
      return await dispatch(name, args, progress, context.cancellationSignal);
    } catch (error) {
      // A job that was cancelled or shut down says nothing about the upstream, so this throws the cancellation instead.
      if (progress.cancelled) await context.cancelled;
      // Requests to upstreams were already retried where they failed. Temporal retries only our own failures.
      throw error instanceof Refusal ? ApplicationFailure.nonRetryable(error.message, "Refusal") : error;
    } finally {
      clearInterval(heartbeats);
    }
  }

  const names = Object.keys(JOBS) as JobName[];
  const activities = names.map((name) => [name, (...args: unknown[]) => runActivity(name, args)]);
  return Object.fromEntries(activities) as Activities;
}
