/** What an answer about the past rests on. */
export const BASES = [
  /** This store had loaded the source by then. */
  "observed",
  /** The upstream's own archive says how it stood then. */
  "upstream_history",
  /** Today's records, of which those published later are left out. */
  "published_dates",
  /** KEV's entries, of which those added later are left out. */
  "date_added",
  /** Nothing says how the source stood then. */
  "none",
] as const;

export type Basis = (typeof BASES)[number];
