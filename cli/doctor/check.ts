/** The result of one check. A warning is about something that only some commands need. */
export interface Check {
  name: string;
  status: "ok" | "warning" | "failed" | "skipped";
  detail: string;
  /** How to mend it. */
  remedy?: string;
}
