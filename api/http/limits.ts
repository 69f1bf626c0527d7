import { MINUTE, SECOND } from "../../domain/common/time.js";
import { type Allowance, RateLimiter } from "../../features/access/rate-limiter.js";
import { SCAN_LIMITS, type WorkLimits } from "../../domain/common/work.js";

export type LimitProfile = "public" | "private";

/** The requests that one address may send in a minute. Each class of routes has its own counter. */
const PER_MINUTE = { default: 30, status: 10, search: 15, issues: 60, prefetch: 20, pages: 120 };
export type LimitClass = keyof typeof PER_MINUTE;

export interface DocumentLimits {
  profile: LimitProfile;
  components: number;
  bytes: number;
  work: WorkLimits;
}

export const DOCUMENT_LIMITS: Record<LimitProfile, DocumentLimits> = {
  public: {
    profile: "public",
    components: 100,
    bytes: 5 << 20,
    work: { steps: 3_000_000, distinctFindings: 50_000, listedFindings: 100_000 },
  },
  private: { profile: "private", components: 50_000, bytes: 64 << 20, work: SCAN_LIMITS },
};

const UNKNOWN_PATHS_PER_MINUTE = 10;

/** The expensive routes share one tight limit, which the specification calls the edge rule. */
const EDGE = {
  paths: /^\/api\/v1\/(sbom|scan|remediation|cve\/[^/]+\/ai-assessment)/i,
  requests: 2,
  window: 10 * SECOND,
};

/** Enforces the rate limits for each client address. The `private` profile counts nothing. */
export class Limiter {
  private readonly byClass = Object.fromEntries(
    Object.entries(PER_MINUTE).map(([name, limit]) => [name, new RateLimiter(limit, MINUTE)]),
  ) as Record<LimitClass, RateLimiter>;
  private readonly expensiveRoutes = new RateLimiter(EDGE.requests, EDGE.window);
  private readonly unknownPaths = new RateLimiter(UNKNOWN_PATHS_PER_MINUTE, MINUTE);

  constructor(private readonly profile: LimitProfile) {}

  /** Counts a request of one class. With a `cost` of 0 it only reports what is left. */
  spend(client: string, limitClass: LimitClass, cost: 0 | 1): Allowance {
    return this.byClass[limitClass].spend(client, this.profile === "public" ? cost : 0);
  }

  /** Counts a request against the edge rule. Returns null where that does not apply. */
  edge(client: string, method: string, path: string): Allowance | null {
    if (this.profile !== "public") return null;
    const isSiteScan = method === "POST" && /^\/scan\/?$/i.test(path);
    return isSiteScan || EDGE.paths.test(path) ? this.expensiveRoutes.spend(client) : null;
  }

  /** Counts a request for a path that does not exist, and says whether there have been too many. */
  isProbing(client: string): boolean {
    return this.profile === "public" && this.unknownPaths.spend(client).exceeded;
  }
}
