import { RateLimited, RequestFailed } from "../../domain/common/errors.js";
import { MINUTE } from "../../domain/common/time.js";
import type { GenerationWatcher } from "../../warehouse/generations/watcher.js";
import { RateLimiter } from "../access/rate-limiter.js";
import { type WorkflowClient, WorkflowsUnavailable } from "../workflow-client.js";

const ONCE_EVERY = 5 * MINUTE;
const CVES_PER_MINUTE = 30;
const TOO_SOON = "A CVE is refreshed at most once in five minutes.";

/** Reads single CVEs from their upstreams again, on request. */
export class Refreshes {
  private readonly perCve = new RateLimiter(1, ONCE_EVERY);
  private readonly overall = new RateLimiter(CVES_PER_MINUTE, MINUTE);

  constructor(
    private readonly workflows: WorkflowClient,
    private readonly watcher: GenerationWatcher,
  ) {}

  /** Starts the ingest of one CVE, and waits a while for it. */
  async request(id: string): Promise<"done" | "running"> {
    if (!this.workflows.canRefresh) {
      const message = "The CVE List cannot be read again: this server is offline and has no mirror";
      throw new RequestFailed("unavailable", message, { code: "SOURCE_UNAVAILABLE", upstream: "CVE List" });
    }
    this.perCve.require(id, TOO_SOON);
    const outcome = await this.start(id).catch((error: unknown) => {
      // Nothing was read, so the CVE may be asked for again at once.
      if (error instanceof WorkflowsUnavailable || error instanceof RateLimited) this.perCve.reset(id);
      throw error;
    });
    if (outcome === "duplicate") throw new RateLimited(ONCE_EVERY - (Date.now() % ONCE_EVERY), TOO_SOON);
    await this.watcher.catchUp();
    return outcome;
  }

  private async start(id: string): ReturnType<WorkflowClient["refreshCve"]> {
    this.overall.require("", "Too many CVEs are being refreshed.");
    // The number of the five-minute period is part of the workflow's id, so the limit also holds across servers.
    return this.workflows.refreshCve(id, Math.floor(Date.now() / ONCE_EVERY));
  }
}
