import { type Client, ScheduleAlreadyRunning, ScheduleNotFoundError } from "@temporalio/client";
import type { IngestRequest } from "../../domain/ingest/request.js";
import { defaultSources, isGiven, SOURCES } from "../../sources/registry.js";
import type { DigestRequest } from "../../workflows/notifications/mail.js";
import { digestSchedule, ingestSchedule, maintenanceSchedules, type Schedule } from "../../workflows/schedules.js";

type Request = Omit<IngestRequest, "sources">;

/** Tells whether there is anything to ingest from: a mirror, or the live upstreams. */
export function hasOrigin({ origin }: Request): boolean {
  return origin.mirror !== null || !origin.offline;
}

/** Creates a Schedule, or updates the existing one with the current arguments. A paused Schedule stays paused. */
async function ensure(client: Client, schedule: Schedule, runNow: boolean): Promise<void> {
  try {
    await client.schedule.create({ ...schedule, state: { triggerImmediately: runNow } });
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    const handle = client.schedule.getHandle(schedule.scheduleId);
    const { state } = await handle.describe();
    await handle.update(() => ({ spec: schedule.spec, action: schedule.action, policies: schedule.policies, state }));
    if (runNow && !state.paused) await handle.trigger("SKIP");
  }
}

/**
 * Creates or updates all Schedules. With `runNow`, each source also starts an ingest of its own at once, so that the
 * API has data as soon as the first of them is published.
 */
export async function ensureSchedules(
  client: Client,
  request: Request,
  digest: DigestRequest | null,
  { runNow }: { runNow: boolean },
): Promise<void> {
  // A source that reads the operator's files has nothing to poll without them, unless a mirror may hold some.
  const wanted = defaultSources(request).filter(
    (source) => !source.settings || isGiven(source, request.origin) || request.origin.mirror !== null,
  );
  const ingests = wanted.map((source) => ingestSchedule(request, source));
  await removeIngestSchedules(
    client,
    request,
    SOURCES.filter(({ name }) => request.leftOut?.includes(name)),
  );
  await Promise.all([
    digest && ensure(client, digestSchedule(digest), false),
    ...ingests.map((schedule) => ensure(client, schedule, runNow)),
    ...maintenanceSchedules(request).map((schedule) => ensure(client, schedule, false)),
  ]);
}

export async function removeIngestSchedules(client: Client, request: Request, sources = SOURCES): Promise<void> {
  for (const source of sources) {
    await client.schedule
      .getHandle(ingestSchedule(request, source).scheduleId)
      .delete()
      .catch((error: unknown) => {
        if (!(error instanceof ScheduleNotFoundError)) throw error;
      });
  }
}
