import { type Client, defaultPayloadConverter } from "@temporalio/client";
import { SECOND } from "../../domain/common/time.js";
import { SOURCE_NAMES } from "../../sources/registry.js";
import { workflowIds } from "../../workflows/support/ids.js";
import { clearProgress, progress } from "../terminal/terminal.js";
import { describeSteps, type Heartbeat } from "../../domain/ingest/progress.js";

const REFRESH_EVERY = 2 * SECOND;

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
  const steps = describeSteps(heartbeats, pending.length);
  if (retried) steps.push(`retrying after: ${retried.lastFailure?.message ?? ""}`);
  if (steps.length > 0) return steps.join(", ");
  return pending.length > 0 ? "working" : null;
}

/** Returns a line for each of the store's workflows that is at work. */
export async function readStoreProgress(client: Client, store: string): Promise<string[]> {
  const watched = [
    ...SOURCE_NAMES.map((name) => [name, workflowIds.source(store, name)] as const),
    ...(["publish", "map", "recompute", "backfill", "history"] as const).map(
      (name) => [name, workflowIds[name](store)] as const,
    ),
  ];
  const positions = await Promise.all(watched.map(async ([name, id]) => [name, await readProgress(client, id)]));
  return positions.filter(([, position]) => position !== null).map((entry) => entry.join(": "));
}

/** Shows what the store's workflows are doing, until the returned function is called. */
export function showProgress(client: Client, store: string): () => void {
  const started = Date.now();
  let stopped = false;
  const tick = async (): Promise<void> => {
    const busy = await readStoreProgress(client, store);
    if (!stopped) progress(`[${Math.round((Date.now() - started) / SECOND)} s] ${busy.join(" | ") || "waiting"}`);
  };
  const timer = setInterval(() => void tick(), REFRESH_EVERY);
  return () => {
    stopped = true;
    clearInterval(timer);
    clearProgress();
  };
}
