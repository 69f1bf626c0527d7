import { sleep } from "@temporalio/workflow";
import { SECOND } from "../../domain/common/time.js";

/**
 * Starts a child workflow, and tries again for as long as another with its id is running.
 * Temporal runs one workflow per id at a time, so a fixed id works as a lock.
 */
export async function startWhenIdIsFree<T>(start: () => Promise<T>): Promise<T> {
  for (let wait = SECOND; ; wait = Math.min(wait * 1.3, 30 * SECOND)) {
    try {
      return await start();
    } catch (error) {
      if (!(error instanceof Error) || error.name !== "WorkflowExecutionAlreadyStartedError") throw error;
    }
    await sleep(Math.round(wait), { summary: "waiting for the run before it" });
  }
}
