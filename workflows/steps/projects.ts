import { groupBy, mapConcurrently } from "../../domain/common/lists.js";
import type { ActivitiesFor } from "./activities.js";

/** A batch is small enough that little is done again after a crash, and there are few enough for one history. */
const MIN_BATCH = 25;
const MAX_BATCHES = 200;
const PARALLEL_BATCHES = 2;

export interface ProjectsReport {
  judged: number;
  alerts: number;
}

/** Judges the projects that the changes since the last run touch, and raises the alerts. */
export async function projectSteps(activitiesFor: ActivitiesFor, time: string): Promise<ProjectsReport> {
  const { due, position } = await activitiesFor("find the projects that changes touch").planProjects(time);
  const size = Math.max(MIN_BATCH, Math.ceil(due.length / MAX_BATCHES));
  const batches = [...groupBy(due.entries(), ([index]) => Math.floor(index / size)).values()];
  await mapConcurrently(batches, PARALLEL_BATCHES, (batch) => {
    const ids = batch.map(([, id]) => id);
    return activitiesFor(`judge ${ids.length} of ${due.length} projects`).judgeProjects(ids, time);
  });
  return { judged: due.length, alerts: await activitiesFor("raise the alerts").raiseAlerts(position, time) };
}
