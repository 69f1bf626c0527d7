import type { ScheduleOptions } from "@temporalio/client";
import { DAY, HOUR, MINUTE } from "../domain/common/time.js";
import type { IngestRequest } from "../domain/ingest/request.js";
import type { DigestRequest } from "./notifications/mail.js";
import type { Maintenance } from "./publish/followers.js";

export type Schedule = Pick<ScheduleOptions, "scheduleId" | "spec" | "action" | "policies">;

function schedule(
  store: string,
  name: string,
  every: number,
  summary: string,
  workflowType: string,
  args: unknown[],
): Schedule {
  const scheduleId = `${store}/${name}`;
  return {
    scheduleId,
    spec: { intervals: [{ every }] },
    action: {
      type: "startWorkflow",
      workflowType,
      workflowId: scheduleId,
      taskQueue: store,
      args,
      staticSummary: summary,
    },
    // A missed run is not repeated, because the next one reads everything since the cursor anyway.
    policies: { overlap: "SKIP", catchupWindow: MINUTE },
  };
}

export function ingestSchedule(
  request: Omit<IngestRequest, "sources">,
  { name, every }: { name: string; every: number },
): Schedule {
  return schedule(request.store, `ingest/${name}`, every, `Ingest ${name}`, "ingest", [
    { ...request, sources: [name] },
  ]);
}

export function maintenanceSchedules({ store, now }: Maintenance): Schedule[] {
  return [
    schedule(store, "recompute", 30 * MINUTE, "Compute the statistics", "recompute", [{ store, now }]),
    schedule(store, "webhooks", MINUTE, "Deliver webhooks", "webhooks", [{ store, now }]),
    schedule(store, "projects", MINUTE, "Keep the projects current, and send their alerts", "projects", [
      { store, now },
    ]),
    schedule(store, "compact", 20 * MINUTE, "Merge small files", "compact", [{ store }]),
    schedule(store, "clean-up", 6 * HOUR, "Remove replaced generations and unused files", "cleanUp", []),
  ];
}

/** Returns the weekly digest's Schedule. Unlike an ingest, a missed digest is sent late, until the next is near. */
export function digestSchedule(request: DigestRequest): Schedule {
  return {
    ...schedule(request.store, "digest", 0, "Send the weekly digest", "digest", [request]),
    spec: { calendars: [{ dayOfWeek: "MONDAY", hour: 13 }], timezone: "UTC" },
    policies: { overlap: "SKIP", catchupWindow: 6 * DAY },
  };
}
