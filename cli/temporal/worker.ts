import { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { join } from "node:path";
import type { Logger } from "pino";
import { createActivities } from "../../activities/index.js";
import { ThreadPools } from "../../activities/threads/pools.js";
import { pruneCache } from "../../buckets/maintenance/clean-up.js";
import { messageOf } from "../../domain/common/errors.js";
import { HOUR } from "../../domain/common/time.js";
import type { DatasetStore } from "../../warehouse/datasets/schema.js";
import type { Lifetime } from "../process/lifetime.js";
import { PACKAGE_ROOT } from "../process/package.js";
import type { Settings } from "../settings/settings.js";
import { accessOf, outboundOf, storeSettings } from "../settings/wiring.js";
import { securityOf } from "./security.js";

export interface WorkerPlace {
  address: string;
  store: DatasetStore;
  /** The store's name, which is its task queue. */
  name: string;
}

export async function startWorker(
  { address, store, name }: WorkerPlace,
  settings: Settings,
  log: Logger,
  lifetime: Lifetime,
): Promise<void> {
  Runtime.install({
    shutdownSignals: [],
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: "ERROR", other: "ERROR" }), forward: {} },
    },
    logger: new DefaultLogger("WARN", ({ level, message, meta }) => {
      const { error, activityType, workflowId } = (meta ?? {}) as Record<string, unknown>;
      if (!lifetime.ending)
        log[level === "ERROR" ? "error" : "warn"](
          { activityType, workflowId, cause: error ? messageOf(error) : undefined },
          message,
        );
    }),
  });
  const [access, outbound] = [accessOf(settings), outboundOf(settings)];
  const threads = new ThreadPools({ store: storeSettings(settings), access, outbound }, settings.threads);
  lifetime.defer(() => threads.close());
  // The clean-up workflow reaches one worker, and each has a cache of its own.
  setInterval(() => void pruneCache(store, Date.now()).catch(() => undefined), HOUR).unref();
  const connection = await NativeConnection.connect({ address, ...securityOf(settings) });
  const worker = await Worker.create({
    connection,
    namespace: settings["temporal-namespace"],
    taskQueue: name,
    workflowBundle: { codePath: join(PACKAGE_ROOT, "dist", "workflows.bundle.js") },
    activities: createActivities({ store, access, outbound, threads }),
    // Few enough that other workers get their share, with room for the jobs that only wait.
    maxConcurrentActivityTaskExecutions: settings.threads + 10,
    maxCachedWorkflows: 100,
    // Heartbeats carry the progress that commands show.
    maxHeartbeatThrottleInterval: "2 seconds",
    stickyQueueScheduleToStartTimeout: "3 seconds",
    shutdownForceTime: "8 seconds",
  });
  const running = worker.run().catch((error: unknown) => {
    if (lifetime.ending) return;
    log.fatal({ err: error }, "the worker stopped");
    void lifetime.end(1);
  });
  lifetime.defer(async () => {
    if (worker.getState() === "RUNNING") worker.shutdown();
    await running;
  });
}
