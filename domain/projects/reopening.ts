/** Why a decision no longer holds: its date has passed, or the CVE has entered KEV. */
export type Reopening = "expired" | "kev";
