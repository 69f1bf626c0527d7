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
  /** The memory behind the job's `SharedProgress`. */
  progressMemory: SharedArrayBuffer;
}

/** A refusal is returned and not thrown, because an error loses its class between threads. */
export type ThreadResult = { value: unknown } | { refusal: string };

const settings = workerData as ThreadSettings;
const store = await openStore(settings.store);

export default async function run({ name, args, progressMemory }: ThreadTask): Promise<ThreadResult> {
  const progress = new SharedProgress(progressMemory);
  const abort = new AbortController();
  const cancellationPoll = setInterval(() => {
    if (progress.cancelled) abort.abort();
  }, 200);
  try {
    // This throws if the job was cancelled while it waited for a thread.
    progress.report(0);
    const { access, outbound } = settings;
    const context = { store, access, outbound, progress: progress.report, signal: abort.signal };
    return { value: await runJob(name, context, args) };
  } catch (error) {
    if (error instanceof Refusal) return { refusal: error.message };
    throw error;
  } finally {
    clearInterval(cancellationPoll);
  }
}
