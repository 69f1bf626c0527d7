/** The fixed workflow ids of a store. Temporal runs one workflow per id at a time, so each is also a lock. */
export const workflowIds = {
  source: (store: string, source: string): string => `${store}/source/${source}`,
  publish: (store: string): string => `${store}/publish`,
  map: (store: string): string => `${store}/map`,
  projects: (store: string): string => `${store}/follow-projects`,
  backfill: (store: string): string => `${store}/read-archives`,
  history: (store: string): string => `${store}/index-history`,
  recompute: (store: string): string => `${store}/recompute`,
};
