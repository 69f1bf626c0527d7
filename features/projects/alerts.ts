// The log of alerts about projects, from which webhooks and mail are sent.
import { PrivateLog } from "../../buckets/private/log.js";
import type { Bucket } from "../../buckets/storage/bucket.js";
import { DAY } from "../../domain/common/time.js";
import type { Alert, AlertedProject } from "../../domain/projects/alerts.js";

/** The alerts of one round. */
export interface AlertRound {
  alerts: Alert[];
  /** The number of the last notice that it took from each project, by the project's `uid`. */
  taken: Record<string, number>;
}

export const ALERTS = new PrivateLog<AlertRound>("project-alerts");
export const ALERTS_KEPT = 90 * DAY;

/** How far a listener has come: the alerts before `index` of the round after `round` are done too. */
export interface AlertCursor {
  round: number;
  index: number;
}

/** Yields the alerts after a cursor, each with the cursor that follows it. */
export async function* alertsAfter(
  bucket: Bucket,
  cursor: AlertCursor,
): AsyncGenerator<{ alert: Alert | null; next: AlertCursor; id: string }> {
  const rounds = await ALERTS.list(bucket);
  for (const { number } of rounds.filter((round) => round.number > cursor.round)) {
    const { alerts = [] } = (await ALERTS.read(bucket, number)) ?? {};
    for (let index = number === cursor.round + 1 ? cursor.index : 0; index < alerts.length; index++)
      yield {
        alert: alerts[index] ?? null,
        next: { round: number - 1, index: index + 1 },
        id: `project_${number}_${index}`,
      };
    yield { alert: null, next: { round: number, index: 0 }, id: "" };
  }
}

/** Returns an alert with only some of its projects, or null if that leaves none. */
export function narrowed(alert: Alert | null, keeps: (project: AlertedProject) => boolean): Alert | null {
  const projects = alert?.projects.filter(keeps) ?? [];
  return alert && projects.length > 0 ? { ...alert, projects } : null;
}

/** Takes a deleted project out of every alert. An alert keeps its place, since cursors count places. */
export async function forgetInAlerts(bucket: Bucket, name: string): Promise<void> {
  const isOther = (project: AlertedProject): boolean => project.name !== name;
  for (const { number } of await ALERTS.list(bucket)) {
    const round = await ALERTS.read(bucket, number);
    if (!round || round.alerts.every(({ projects }) => projects.every(isOther))) continue;
    const blank = { id: "", cves: [], summary: null, projects: [] };
    const alerts = round.alerts.map((alert) => narrowed(alert, isOther) ?? { ...alert, ...blank });
    await ALERTS.redact(bucket, number, { ...round, alerts });
  }
}
