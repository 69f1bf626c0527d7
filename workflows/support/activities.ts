import { proxyActivities } from "@temporalio/workflow";
import type { Activities } from "../../activities/index.js";

/** The activities, labelled with what this call is for, which the Temporal UI shows. */
export function activitiesFor(summary: string): Activities {
  return proxyActivities<Activities>({
    summary,
    startToCloseTimeout: "6 hours",
    // How soon another worker takes over from one that died.
    heartbeatTimeout: "15 seconds",
    retry: { initialInterval: "1 second", maximumInterval: "1 minute", maximumAttempts: 12 },
  });
}
