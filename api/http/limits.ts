import { LRUCache } from "lru-cache";
import { MINUTE, SECOND } from "../../domain/common/time.js";

export type LimitProfile = "public" | "private";

/** Requests per minute and address, each class with its own counter. */
const PER_MINUTE = { default: 30, status: 10, search: 15, issues: 60, prefetch: 20, pages: 120 };
export type LimitClass = keyof typeof PER_MINUTE;

export interface DocumentLimits {
  profile: LimitProfile;
  components: number;
  bytes: number;
}

export const DOCUMENT_LIMITS: Record<LimitProfile, DocumentLimits> = {
  public: { profile: "public", components: 100, bytes: 5 << 20 },
  private: { profile: "private", components: 50_000, bytes: 64 << 20 },
};

const UNKNOWN_PATHS_PER_MINUTE = 10;
/** The expensive routes share one tight counter. */
const EDGE = { paths: /^\/api\/v1\/(sbom|cve\/[^/]+\/ai-assessment)/i, requests: 2, window: 10 * SECOND };

export interface Allowance {
  limit: number;
  remaining: number;
  resetsAt: number;
  exceeded: boolean;
}

/** Fixed windows per address, in this process. The `private` profile counts nothing. */
export class Limiter {
  private readonly windows = new LRUCache<string, { count: number; resetsAt: number }>({ max: 100_000 });

  constructor(private readonly profile: LimitProfile) {}

  /** With a `cost` of 0 it only reports. */
  spend(client: string, limitClass: LimitClass, cost: 0 | 1): Allowance {
    return this.count(`${limitClass} ${client}`, PER_MINUTE[limitClass], MINUTE, cost);
  }

  edge(client: string, path: string): Allowance | null {
    return this.profile === "public" && EDGE.paths.test(path)
      ? this.count(`edge ${client}`, EDGE.requests, EDGE.window, 1)
      : null;
  }

  /** Counts a request for a path that does not exist. True once there were too many. */
  isProbing(client: string): boolean {
    return this.count(`unknown ${client}`, UNKNOWN_PATHS_PER_MINUTE, MINUTE, 1).exceeded;
  }

  private count(key: string, limit: number, length: number, cost: number): Allowance {
    const now = Date.now();
    let window = this.windows.get(key);
    if (!window || window.resetsAt <= now) window = { count: 0, resetsAt: now + length };
    if (this.profile === "public" && cost > 0) {
      window.count += cost;
      this.windows.set(key, window);
    }
    return {
      limit,
      remaining: Math.max(0, limit - window.count),
      resetsAt: window.resetsAt,
      exceeded: cost > 0 && window.count > limit,
    };
  }
}
