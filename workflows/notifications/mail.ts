import { ApplicationFailure, executeChild, proxyActivities } from "@temporalio/workflow";
import type { Activities } from "../../activities/index.js";
import { groupBy, mapConcurrently, sum } from "../../domain/common/lists.js";
import { iso } from "../../domain/common/time.js";
import type { Maintenance } from "../publish/followers.js";
import { activitiesFor } from "../support/activities.js";
import { startWhenIdIsFree } from "../support/exclusive.js";
import { rootMessage } from "../support/failures.js";

const SHARDS_PER_BATCH = 8;
const PARALLEL_BATCHES = 2;

export interface DigestRequest extends Maintenance {
  baseUrl: string;
}

/** Mails a subscriber its link, given only an opaque id. Somebody is waiting, so there is one brief attempt. */
export function welcome(id: string, baseUrl: string): Promise<void> {
  return proxyActivities<Activities>({
    summary: "send one link",
    scheduleToCloseTimeout: "18 seconds",
    retry: { maximumAttempts: 1 },
  }).sendWelcome(id, baseUrl);
}

/** Sends every digest that is due. A batch that fails holds up no other, and its subscribers hear next time. */
export async function sendDigest({ now, baseUrl }: DigestRequest) {
  const run = await activitiesFor("read every follow").prepareDigest(now ?? iso(Date.now()), baseUrl);
  const batches = [...groupBy(run.shards, (shard) => Math.floor(shard / SHARDS_PER_BATCH)).values()];
  const results = await mapConcurrently(batches, PARALLEL_BATCHES, (shards) =>
    activitiesFor(`send, shards ${shards.join(", ")}`)
      .sendDigests(run, shards)
      .catch(rootMessage),
  );
  const failure = results.find((result) => typeof result === "string");
  const total = (field: "sent" | "quiet" | "refused"): number =>
    sum(results.map((result) => (typeof result === "string" ? 0 : result[field])));
  const report = { follows: run.follows, sent: total("sent"), quiet: total("quiet"), refused: total("refused") };
  if (failure !== undefined) throw ApplicationFailure.nonRetryable(failure, "MailFailed", report);
  return report;
}

/** Runs `sendDigest` under a fixed id, so that a manual run and a scheduled one cannot send the same digest twice. */
export function digest(request: DigestRequest): ReturnType<typeof sendDigest> {
  return startWhenIdIsFree(() =>
    executeChild(sendDigest, {
      workflowId: `${request.store}/send-digest`,
      args: [request],
      staticSummary: "Send the digests",
    }),
  );
}
