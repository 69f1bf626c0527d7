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

export type { FileRef } from "../buckets/generations/manifest.js";
export type {
  Batch,
  ShardResult as Derived,
  PublishReport as Published,
  StagedPart,
  StagedSource,
  PublishRequest as Work,
} from "../warehouse/publish/work.js";

/** The jobs as workflows see them: without the context, which the worker supplies. */
export type Activities = {
  [Name in JobName]: (typeof JOBS)[Name] extends (context: never, ...args: infer Args) => infer Result
    ? (...args: Args) => Result
    : never;
};

export interface Heartbeat {
  what: string;
  done: number;
  total: number;
}

export interface ActivityDependencies {
  store: DatasetStore;
  access: Access;
  outbound: Outbound;
  threads: ThreadPools;
}

export function createActivities({ store, access, outbound, threads }: ActivityDependencies): Activities {
  const dispatch = (name: JobName, args: unknown[], gauge: SharedProgress, signal: AbortSignal): Promise<unknown> => {
    if (name in LIGHT_JOBS) return runJob(name, { store, access, outbound, progress: gauge.report, signal }, args);
    const live =
      name === "stagePart"
        ? (args[0] as IngestRequest).origin.mirror === null
        : name === "sendDigests" || name === "deliverEvents";
    return threads.run(live ? "fetching" : "computing", { name, args, gauge: gauge.memory });
  };

  const activity =
    (name: JobName) =>
    async (...args: unknown[]) => {
      const context = Context.current();
      const gauge = new SharedProgress();
      const what = name === "stagePart" ? (args[1] as { part: string }).part : name;
      const beat = setInterval(() => context.heartbeat({ what, ...gauge.position } satisfies Heartbeat), SECOND);
      context.cancellationSignal.addEventListener("abort", () => gauge.cancel());
      try {
        return await dispatch(name, args, gauge, context.cancellationSignal);
      } catch (error) {
        // Cut off by a cancellation or a shutdown, which says nothing about the upstream.
        if (gauge.cancelled) await context.cancelled;
        // Upstream requests were already retried where they failed. What Temporal retries is our own machinery.
        throw error instanceof Refusal ? ApplicationFailure.nonRetryable(error.message, "Refusal") : error;
      } finally {
        clearInterval(beat);
      }
    };

  return Object.fromEntries(
    (Object.keys(JOBS) as JobName[]).map((name) => [name, activity(name)]),
  ) as unknown as Activities;
}
