import { executeChild } from "@temporalio/workflow";
import { iso } from "../../domain/common/time.js";
import { type ProjectsReport, projectSteps } from "../steps/projects.js";
import { activitiesFor } from "../support/activities.js";
import { startWhenIdIsFree } from "../support/exclusive.js";
import { workflowIds } from "../support/ids.js";

interface ProjectsRequest {
  store: string;
  now?: string;
}

/** Brings the projects' findings up to date with the change feed. Its fixed id lets only one run at a time. */
export function followProjects({ now }: ProjectsRequest): Promise<ProjectsReport> {
  return projectSteps(activitiesFor, now ?? iso(Date.now()));
}

/** Runs `followProjects` as a child workflow, after any that is running. */
export function followProjectsInTurn(request: ProjectsRequest): Promise<ProjectsReport> {
  const options = {
    workflowId: workflowIds.projects(request.store),
    staticSummary: "Judge the projects that changes touch",
  };
  return startWhenIdIsFree(() => executeChild(followProjects, { ...options, args: [request] }));
}
