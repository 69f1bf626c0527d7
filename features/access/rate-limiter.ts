import { LRUCache } from "lru-cache";
import { RateLimited } from "../../domain/common/errors.js";

/** What is left of a limit after one request. */
export interface Allowance {
  limit: number;
  remaining: number;
  resetsAt: number;
  exceeded: boolean;
}

/** Bounds the memory that many distinct callers can take. */
const MAX_KEYS = 100_000;

/** Counts requests by key in fixed windows, within this process. Every rate limit is one of these. */
export class RateLimiter {
  private readonly windows = new LRUCache<string, { count: number; resetsAt: number }>({ max: MAX_KEYS });

  constructor(
    private readonly limit: number,
    private readonly windowLength: number,
  ) {}

  /** Counts one request. With a `cost` of 0 it only reports what is left. */
  spend(key = "", cost: 0 | 1 = 1): Allowance {
    const now = Date.now();
    const running = this.windows.get(key);
    const window = running && running.resetsAt > now ? running : { count: 0, resetsAt: now + this.windowLength };
    if (cost > 0) {
      window.count += cost;
      this.windows.set(key, window);
    }
    return {
      limit: this.limit,
      remaining: Math.max(0, this.limit - window.count),
      resetsAt: window.resetsAt,
      exceeded: cost > 0 && window.count > this.limit,
    };
  }

  /** Counts one request, and throws if it is over the limit. */
  require(key = "", hint?: string): void {
    const { exceeded, resetsAt } = this.spend(key);
    if (exceeded) throw new RateLimited(resetsAt - Date.now(), hint);
  }

  /** Forgets a key's requests, for one that was counted and then not carried out. */
  reset(key: string): void {
    this.windows.delete(key);
  }
}
