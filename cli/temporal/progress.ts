import { type Client, defaultPayloadConverter } from "@temporalio/client";
import type { Heartbeat } from "../../activities/index.js";
import { groupBy, sum } from "../../domain/common/lists.js";
import { SECOND } from "../../domain/common/time.js";
import { SOURCE_NAMES } from "../../sources/registry.js";
import { workflowIds } from "../../workflows/support/ids.js";
import { clearProgress, progress } from "../terminal/terminal.js";

const EVERY = 2 * SECOND;
const STEPS: Record<string, string> = {
  observe: "recording",
  reconcile: "reconciling",
  planMap: "indexing",
  mapShard: "mapping",
};

/** What a workflow's activities last reported, or null if it is not running. */
async function positionOf(client: Client, workflowId: string): Promise<string | null> {
  const described = await client.workflow
    .getHandle(workflowId)
    .describe()
    .catch(() => null);
  if (described?.status.name !== "RUNNING") return null;
  const pending = described.raw.pendingActivities ?? [];
  const retried = pending.find(({ lastFailure }) => lastFailure?.message);
  const beats = pending.flatMap(({ heartbeatDetails }) =>
    (heartbeatDetails?.payloads ?? []).map((payload) => defaultPayloadConverter.fromPayload<Heartbeat>(payload)),
  );
  const steps = [
    ...groupBy(
      beats.filter(({ done }) => done > 0),
      ({ what }) => what,
    ),
  ].map(([what, shards]) => `${STEPS[what] ?? what} ${sum(shards.map(({ done }) => done)).toLocaleString("en-US")}`);
  return (
    [...steps, ...(retried ? [`retrying after: ${retried.lastFailure?.message ?? ""}`] : [])].join(", ") ||
    (pending.length > 0 ? "working" : null)
  );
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
    const positions = await Promise.all(watched.map(async ([name, id]) => [name, await positionOf(client, id)]));
    const busy = positions.filter(([, position]) => position !== null).map((entry) => entry.join(": "));
    if (!stopped) progress(`[${Math.round((Date.now() - started) / SECOND)} s] ${busy.join(" | ") || "waiting"}`);
  };
  const timer = setInterval(() => void tick(), EVERY);
  return () => {
    stopped = true;
    clearInterval(timer);
    clearProgress();
  };
}
