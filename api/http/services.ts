import type { Logger } from "pino";
import type { Signer } from "../../buckets/private/secret.js";
import type { OpenIdProvider, OpenIdSettings } from "../../features/access/openid.js";
import type { Sessions } from "../../features/access/sessions.js";
import type { Tokens } from "../../features/access/tokens.js";
import type { Allocations } from "../../features/cves/allocations.js";
import type { Refreshes } from "../../features/cves/refreshes.js";
import type { OnDemandUpstreams } from "../../features/nixpkgs/upstreams.js";
import type { Subscribers } from "../../features/notifications/digest/subscribers.js";
import type { Portfolio } from "../../features/projects/portfolio.js";
import type { WorkflowClient } from "../../features/workflow-client.js";
import type { Reachable } from "../../sources/http/guarded.js";
import type { DatasetStore } from "../../warehouse/datasets/schema.js";
import type { GenerationWatcher } from "../../warehouse/generations/watcher.js";
import type { RouteDeclaration } from "./declaration.js";
import type { DocumentThreads } from "./documents/pool.js";
import type { Limiter, LimitProfile } from "./limits.js";
import type { MemoryBudget } from "./memory-budget.js";

export interface ApiSettings {
  version: string;
  /** Where clients reach this server. Links never use the `Host` header. */
  baseUrl: string;
  limits: LimitProfile;
  /** Closes the public routes to callers without a credential. */
  requiresAuth: boolean;
  openId: OpenIdSettings | null;
  /** Addresses and subnets whose forwarded-for headers count. */
  trustedProxies: string[];
  responseCache: boolean;
  sendsMail: boolean;
  /** The hosts that /verify-fix and /prefetch may fetch from. */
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

/** What handlers may use besides their request's generation. */
export interface Services {
  settings: ApiSettings;
  watcher: GenerationWatcher;
  documents: DocumentThreads;
  /** It is absent where look-ups are not prepared. */
  preparer?: { readonly waiting: number };
  memory: MemoryBudget;
  allocations: Allocations;
  upstreams: OnDemandUpstreams;
  jobs: WorkflowClient;
  refreshes: Refreshes;
  subscribers: Subscribers;
  tokens: Tokens;
  sessions: Sessions;
  openId: OpenIdProvider | null;
  portfolio: Portfolio;
  secret: () => Promise<Signer>;
  store: DatasetStore;
  routes: readonly RouteDeclaration[];
  limiter: Limiter;
  log: Logger;
  isStopping: () => boolean;
}
