// The entry point of a job thread.
import { workerData } from "piscina";
import type { StoreSettings } from "../../buckets/store.js";
import { Refusal } from "../../domain/common/errors.js";
import type { Outbound } from "../../features/job-context.js";
import { openStore } from "../../features/schema.js";
import type { Access } from "../../sources/upstreams.js";
import { type JobName, runJob } from "../jobs.js";
import { SharedProgress } from "./shared-progress.js";

export interface ThreadSettings {
  store: StoreSettings;
  access: Access;
  outbound: Outbound;
}

export interface ThreadTask {
  name: JobName;
  args: unknown[];
  gauge: SharedArrayBuffer;
}

/** An error loses its class between threads, and a refusal must stay one. */
export type ThreadResult = { value: unknown } | { refusal: string };

const settings = workerData as ThreadSettings;
const store = await openStore(settings.store);

export default async function run({ name, args, gauge: memory }: ThreadTask): Promise<ThreadResult> {
  const gauge = new SharedProgress(memory);
  const abort = new AbortController();
  const watch = setInterval(() => {
    if (gauge.cancelled) abort.abort();
  }, 200);
  try {
    gauge.report(0);
    return {
      value: await runJob(
        name,
        { store, access: settings.access, outbound: settings.outbound, progress: gauge.report, signal: abort.signal },
        args,
      ),
    };
  } catch (error) {
    if (error instanceof Refusal) return { refusal: error.message };
    throw error;
  } finally {
    clearInterval(watch);
  }
}
