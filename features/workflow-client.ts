import { Refusal } from "../domain/common/errors.js";

/** The API writes no generation and sends no mail. For those it starts a workflow. */
export interface WorkflowClient {
  /** Whether an ingest has anywhere to read from. */
  canRefresh: boolean;
  /** Reads one CVE from upstream again, once for each `round`. */
  refreshCve(id: string, round: number): Promise<"done" | "running" | "duplicate">;
  /** Returns a line for each ingest or publish that is running. It is empty if Temporal cannot be asked. */
  progress(): Promise<string[]>;
  /** Mails a subscriber its link. Throws unless that has gone out. */
  sendWelcome(id: string, baseUrl: string): Promise<void>;
}

export class WorkflowsUnavailable extends Refusal {}
