import { iso } from "../../domain/common/time.js";
import { webhooks } from "../notifications/webhooks.js";
import type { Maintenance } from "../publish/followers.js";
import type { ProjectsReport } from "../steps/projects.js";
import { activitiesFor } from "../support/activities.js";
import { followProjectsInTurn } from "./follow.js";

/** Keeps the projects current, and sends the alerts about them. */
export async function projects(request: Maintenance): Promise<(ProjectsReport & { letters: number }) | null> {
  if (!(await activitiesFor("look for projects").hasProjects())) return null;
  const report = await followProjectsInTurn(request);
  if (report.alerts > 0) await webhooks(request);
  return { ...report, letters: await activitiesFor("mail the alerts").mailAlerts(request.now ?? iso(Date.now())) };
}
