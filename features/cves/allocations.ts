import { LRUCache } from "lru-cache";
import { messageOf } from "../../domain/common/errors.js";
import { MINUTE, SECOND } from "../../domain/common/time.js";
import type { CveServices } from "../../sources/clients/cve-services.js";
import { RateLimiter } from "../access/rate-limiter.js";

/** What CVE Services says of an id that the store lacks. `unchecked` proves nothing either way. */
export type Allocation =
  { kind: "reserved" | "rejected" | "awaiting_ingest" | "unallocated" } | { kind: "unchecked"; reason: string };

/** The service's limit is shared by all its callers, so this server keeps to a small part of it. */
const LOOKUPS_PER_SECOND = 20;

function kindOfState(state: string | null): Exclude<Allocation["kind"], "unchecked"> {
  if (state === null) return "unallocated";
  if (state === "RESERVED") return "reserved";
  return state === "REJECTED" ? "rejected" : "awaiting_ingest";
}

/** Asks CVE Services about ids that the store does not have, and remembers its answers for a while. */
export class Allocations {
  private readonly answers = new LRUCache<string, Allocation>({ max: 50_000, ttl: 5 * MINUTE });
  private readonly inFlight = new Map<string, Promise<Allocation>>();
  private readonly lookups = new RateLimiter(LOOKUPS_PER_SECOND, SECOND);

  constructor(readonly upstream: CveServices) {}

  cached(id: string): Allocation | undefined {
    return this.answers.get(id);
  }

  /** Returns what CVE Services says of an id. Callers that ask at the same time share one request. */
  async of(id: string): Promise<Allocation> {
    const known = this.cached(id) ?? this.inFlight.get(id);
    if (known) return known;
    const asking = this.ask(id).finally(() => this.inFlight.delete(id));
    this.inFlight.set(id, asking);
    return asking;
  }

  /** Takes one look-up from this second's allowance. Returns false if none is left. */
  admit(): boolean {
    return !this.lookups.spend().exceeded;
  }

  private async ask(id: string): Promise<Allocation> {
    if (this.upstream.offline) return { kind: "unchecked", reason: "this server is offline" };
    if (!this.admit()) return { kind: "unchecked", reason: "too many look-ups are under way" };
    try {
      const state = await this.upstream.stateOf(id);
      const kind = kindOfState(state);
      this.answers.set(id, { kind });
      return { kind };
    } catch (error) {
      return { kind: "unchecked", reason: messageOf(error) };
    }
  }
}
