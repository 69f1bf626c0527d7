import type { Logger } from "pino";
import type { Store } from "../buckets/store.js";
import type { Reachable } from "../sources/fetch/guarded.js";
import type { Follower } from "../warehouse/follower.js";
import type { Allocations } from "./allocations.js";
import type { DocumentThreads } from "./document-threads.js";
import type { Jobs } from "./jobs.js";
import type { LimitProfile } from "./limits.js";
import type { Live } from "./live.js";
import type { Refreshes } from "./refreshes.js";
import type { Route } from "./route.js";
import type { Subscribers } from "./subscribers.js";

export interface ApiSettings {
  version: string;
  /** Where clients reach this server. Links never use the `Host` header. */
  baseUrl: string;
  limits: LimitProfile;
  /** Addresses and subnets whose forwarded-for headers count. */
  trustedProxies: string[];
  responseCache: boolean;
  sendsMail: boolean;
  /** What /verify-fix and /prefetch may ask. */
  reachable: Reachable;
  offline: boolean;
  /** Upstream addresses that differ from the defaults. */
  urls: Record<string, string>;
  githubToken: string | null;
  contact: string | null;
  pauseFactor: number;
  /** The clock that ages are measured by. */
  now(): number;
}

/** What handlers may use besides their request's snapshot. */
export interface Services {
  settings: ApiSettings;
  follower: Follower;
  documents: DocumentThreads;
  allocations: Allocations;
  live: Live;
  jobs: Jobs;
  refreshes: Refreshes;
  subscribers: Subscribers;
  store: Store;
  routes: readonly Route[];
  log: Logger;
  isStopping: () => boolean;
}
