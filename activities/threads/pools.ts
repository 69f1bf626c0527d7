import { Piscina } from "piscina";
import { Refusal } from "../../domain/common/errors.js";
import { MINUTE } from "../../domain/common/time.js";
import type { ThreadResult, ThreadSettings, ThreadTask } from "./entry.js";

/** There are enough that a long download and NVD's slow paging leave room for the other sources. */
const FETCHING_THREADS = 4;

/** Runs jobs on threads. There are two pools, so that waiting on an upstream never holds up a publish. */
export class ThreadPools {
  private readonly pools: Record<"computing" | "fetching", Piscina<ThreadTask, ThreadResult>>;

  constructor(workerData: ThreadSettings, computingThreads: number) {
    const pool = (maxThreads: number): Piscina<ThreadTask, ThreadResult> =>
      new Piscina({
        filename: new URL("./entry.js", import.meta.url).href,
        workerData,
        minThreads: 0,
        maxThreads,
        idleTimeout: 10 * MINUTE,
        // An idle thread must keep running its timers, which close files.
        atomics: "disabled",
        // Parsing makes much short-lived garbage. The limit on the heap is far above what a job needs: it is there
        // because V8 lets a heap without one grow to four times what is in use.
        resourceLimits: { maxYoungGenerationSizeMb: 64, maxOldGenerationSizeMb: 1024 },
      });
    this.pools = { computing: pool(computingThreads), fetching: pool(FETCHING_THREADS) };
  }

  async run(pool: keyof ThreadPools["pools"], task: ThreadTask): Promise<unknown> {
    const result = await this.pools[pool].run(task);
    if ("refusal" in result) throw new Refusal(result.refusal);
    return result.value;
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.pools).map((pool) => pool.destroy()));
  }
}
