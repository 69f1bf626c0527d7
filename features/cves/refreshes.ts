import { LRUCache } from "lru-cache";
import { ApiError } from "../../api/http/errors.js";
import { MINUTE, SECOND } from "../../domain/common/time.js";
import type { GenerationWatcher } from "../../warehouse/generations/watcher.js";
import { type WorkflowClient, WorkflowsUnavailable } from "../workflow-client.js";

const ONCE_EVERY = 5 * MINUTE;
const PER_MINUTE = 30;

/** Reconciles single CVEs on request. The workflow's id repeats the limit for each CVE across servers. */
export class Refreshes {
  private readonly recent = new LRUCache<string, number>({ max: 10_000, ttl: ONCE_EVERY });
  private readonly lastMinute = new LRUCache<string, true>({ max: PER_MINUTE, ttl: MINUTE });

  constructor(
    private readonly jobs: WorkflowClient,
    private readonly follower: GenerationWatcher,
  ) {}

  async request(id: string): Promise<"done" | "running"> {
    if (!this.jobs.canRefresh)
      throw new ApiError(503, "The CVE List cannot be read again: this server is offline and has no mirror", {
        code: "SOURCE_UNAVAILABLE",
        upstream: "CVE List",
      });
    const refuse = (why: string, wait: number): never => {
      const retryAfter = Math.max(1, Math.ceil(wait / SECOND));
      throw new ApiError(
        429,
        "Too many requests",
        { code: "RATE_LIMITED", retryAfter, hint: why },
        { "Retry-After": String(retryAfter) },
      );
    };
    const tooSoon = "A CVE is refreshed at most once in five minutes.";
    if (this.recent.has(id)) refuse(tooSoon, this.recent.getRemainingTTL(id));
    this.lastMinute.purgeStale();
    if (this.lastMinute.size >= PER_MINUTE) refuse("Too many CVEs are being refreshed.", MINUTE);
    this.recent.set(id, Date.now());
    this.lastMinute.set(id, true);
    const outcome = await this.jobs.refreshCve(id, Math.floor(Date.now() / ONCE_EVERY)).catch((error: unknown) => {
      if (error instanceof WorkflowsUnavailable) this.recent.delete(id);
      throw error;
    });
    if (outcome === "duplicate") return refuse(tooSoon, ONCE_EVERY - (Date.now() % ONCE_EVERY));
    await this.follower.catchUp();
    return outcome;
  }
}
