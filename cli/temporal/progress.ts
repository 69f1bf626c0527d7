import { type Client, defaultPayloadConverter } from "@temporalio/client";
import type { Heartbeat } from "../../activities/index.js";
import { groupBy, sum } from "../../domain/common/lists.js";
import { SECOND } from "../../domain/common/time.js";
import { SOURCE_NAMES } from "../../sources/registry.js";
import { workflowIds } from "../../workflows/support/ids.js";
import { clearProgress, progress } from "../terminal/terminal.js";

const REFRESH_EVERY = 2 * SECOND;
const JOB_LABELS: Record<string, string> = {
  observe: "recording",
  reconcile: "reconciling",
  planMap: "indexing",
  mapShard: "mapping",
};

/** Returns what a workflow's activities last reported, or null if it is not running or has none. */
async function readProgress(client: Client, workflowId: string): Promise<string | null> {
  const described = await client.workflow
    .getHandle(workflowId)
    .describe()
    .catch(() => null);
  if (described?.status.name !== "RUNNING") return null;
  const pending = described.raw.pendingActivities ?? [];
  const retried = pending.find(({ lastFailure }) => lastFailure?.message);
  const heartbeats = pending.flatMap(({ heartbeatDetails }) =>
    (heartbeatDetails?.payloads ?? []).map((payload) => defaultPayloadConverter.fromPayload<Heartbeat>(payload)),
  );
  const started = heartbeats.filter(({ done }) => done > 0);
  const steps = [...groupBy(started, ({ what }) => what)].map(([what, shards]) => {
    const count = sum(shards.map(({ done }) => done));
    return `${JOB_LABELS[what] ?? what} ${count.toLocaleString("en-US")}`;
  });
  if (retried) steps.push(`retrying after: ${retried.lastFailure?.message ?? ""}`);
  if (steps.length > 0) return steps.join(", ");
  return pending.length > 0 ? "working" : null;
}

/** Shows what the store's workflows are doing, until the returned function is called. */
export function showProgress(client: Client, store: string): () => void {
  const started = Date.now();
  const watched = [
    ...SOURCE_NAMES.map((name) => [name, workflowIds.source(store, name)] as const),
    ...(["publish", "map", "recompute"] as const).map((name) => [name, workflowIds[name](store)] as const),
  ];
  let stopped = false;
  const tick = async (): Promise<void> => {
    const positions = await Promise.all(watched.map(async ([name, id]) => [name, await readProgress(client, id)]));
    const busy = positions.filter(([, position]) => position !== null).map((entry) => entry.join(": "));
    if (!stopped) progress(`[${Math.round((Date.now() - started) / SECOND)} s] ${busy.join(" | ") || "waiting"}`);
  };
  const timer = setInterval(() => void tick(), REFRESH_EVERY);
  return () => {
    stopped = true;
    clearInterval(timer);
    clearProgress();
  };
}
