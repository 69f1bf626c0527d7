import { sleep } from "@temporalio/workflow";
import { SECOND } from "../../domain/common/time.js";

/** Temporal runs one workflow per id at a time, so a child with a fixed id is a lock. This waits for it. */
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
