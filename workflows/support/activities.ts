import { proxyActivities } from "@temporalio/workflow";
import type { Activities } from "../../activities/index.js";

/** Returns the activities, labelled with what this call is for. The Temporal UI shows the label. */
export function activitiesFor(summary: string): Activities {
  return proxyActivities<Activities>({
    summary,
    startToCloseTimeout: "6 hours",
    // This decides how soon another worker takes over from one that died.
    heartbeatTimeout: "15 seconds",
    retry: { initialInterval: "1 second", maximumInterval: "1 minute", maximumAttempts: 12 },
  });
}
