import type { MailSettings } from "../features/notifications/digest/mailer.js";
import type { Access } from "../sources/upstreams.js";
import type { DatasetStore } from "../warehouse/datasets/schema.js";
import type { ReportProgress } from "../warehouse/datasets/writer.js";

/** How a worker reaches subscribers and webhooks. It never enters a workflow's history. */
export interface Outbound extends MailSettings {
  secretFile: string;
  pauseFactor: number;
}

/** What a worker gives to every job. */
export interface JobContext {
  store: DatasetStore;
  access: Access;
  outbound: Outbound;
  progress: ReportProgress;
  signal?: AbortSignal;
  /** Tells whether a workflow is running. Only the jobs on the main thread have it. */
  isRunning?(workflowId: string): Promise<boolean>;
}
