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
import { readSecurityOptions } from "./security.js";

export interface WorkerTarget {
  address: string;
  store: DatasetStore;
  /** The store's name, which is its task queue. */
  name: string;
}

/** Sends the SDK's warnings and errors to our log, and leaves the handling of signals to `lifetime`. */
function installRuntime(log: Logger, lifetime: Lifetime): void {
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
}

export async function startWorker(
  { address, store, name }: WorkerTarget,
  settings: Settings,
  log: Logger,
  lifetime: Lifetime,
): Promise<void> {
  installRuntime(log, lifetime);
  const access = accessOf(settings);
  const outbound = outboundOf(settings);
  const threads = new ThreadPools({ store: storeSettings(settings), access, outbound }, settings.threads);
  lifetime.defer(() => threads.close());
  // Each worker prunes its own cache, because the clean-up workflow runs on only one of them.
  setInterval(() => void pruneCache(store, Date.now()).catch(() => undefined), HOUR).unref();
  const connection = await NativeConnection.connect({ address, ...readSecurityOptions(settings) });
  const worker = await Worker.create({
    connection,
    namespace: settings["temporal-namespace"],
    taskQueue: name,
    workflowBundle: { codePath: join(PACKAGE_ROOT, "dist", "workflows.bundle.js") },
    activities: createActivities({ store, access, outbound, threads }),
    // This is low enough that other workers get their share, and leaves room for the jobs that only wait.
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
