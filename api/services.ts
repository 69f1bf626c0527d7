import type { Logger } from "pino";
import type { Follower } from "../warehouse/follower.js";
import type { Allocations } from "./allocations.js";
import type { DocumentThreads } from "./document-threads.js";
import type { LimitProfile } from "./limits.js";
import type { Route } from "./route.js";

export interface ApiSettings {
  version: string;
  /** Where clients reach this server. Links never use the `Host` header. */
  baseUrl: string;
  limits: LimitProfile;
  /** Addresses and subnets whose forwarded-for headers count. */
  trustedProxies: string[];
  responseCache: boolean;
  offline: boolean;
  cveServicesUrl: string;
  /** The clock that ages are measured by. */
  now(): number;
}

/** What handlers may use besides their request's snapshot. */
export interface Services {
  settings: ApiSettings;
  follower: Follower;
  documents: DocumentThreads;
  allocations: Allocations;
  routes: readonly Route[];
  log: Logger;
}
