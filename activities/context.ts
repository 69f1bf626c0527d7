import type { Store } from "../buckets/store.js";
import type { MailSettings } from "../features/notifications/digest/mailer.js";
import type { Access } from "../sources/upstreams.js";
import type { ReportProgress } from "../warehouse/publish/shard-builder.js";

/** How a worker reaches subscribers and webhooks. It never enters a workflow's history. */
export interface Outbound extends MailSettings {
  secretFile: string;
  pauseFactor: number;
}

export interface JobContext {
  store: Store;
  access: Access;
  outbound: Outbound;
  progress: ReportProgress;
  signal?: AbortSignal;
}
