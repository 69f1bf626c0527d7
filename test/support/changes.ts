/** Follows `next` to the end. */
export async function allChanges(api, query = "", since = "0") {
  const { changes, next, hasMore } = await api.data(`/changes?since=${since}&${query}`);
  return hasMore ? [...changes, ...(await allChanges(api, query, next))] : changes;
}

/** What a client knows that has read only the change feed. */
export function replayed(changes) {
  const [severities, kev] = [{}, new Set()];
  for (const { kind, id, severity } of changes) {
    if (kind === "cve_added" || kind === "cve_rescored") severities[id] = severity;
    if (kind === "kev_added") kev.add(id);
    if (kind === "kev_removed") kev.delete(id);
  }
  return { severities, kev: [...kev].sort() };
}
