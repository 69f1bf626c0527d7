// Turns what happened to the files that held a record into the record's revisions.
import { groupBy } from "../common/lists.js";

/** A version of a record in an archive. A null hash means that it was removed. */
export interface Revision {
  time: string;
  commit: string;
  hash: string | null;
}

export interface FileEvent extends Revision {
  position: number;
  path: string;
  /** The file could not be read, so it goes on standing for the record as that was. */
  isBroken: boolean;
}

/** Applies one commit to the files that hold a record. The file that changed last is last in the map. */
function applyCommit(hashByPath: Map<string, string>, events: readonly FileEvent[]): void {
  const before = [...hashByPath.values()].at(-1);
  for (const { path, hash, isBroken } of events) {
    const held = isBroken ? (hashByPath.get(path) ?? before) : (hash ?? undefined);
    if (held === hashByPath.get(path)) continue;
    hashByPath.delete(path);
    if (held !== undefined) hashByPath.set(path, held);
  }
}

/**
 * Returns a record's revisions, from the events of one archive in the order of their commits. A record is removed only
 * when no file holds it, so a rename is no revision. Of the commits that share a time, only the last one counts.
 */
export function revisionsOf(events: readonly FileEvent[]): Revision[] {
  const hashByPath = new Map<string, string>();
  const revisions: Revision[] = [];
  for (const ofCommit of groupBy(events, ({ position }) => position).values()) {
    applyCommit(hashByPath, ofCommit);
    const hash = [...hashByPath.values()].at(-1) ?? null;
    const previous = revisions.at(-1);
    const [event] = ofCommit;
    if (!event || hash === (previous?.hash ?? null)) continue;
    const replaced = previous && previous.time >= event.time ? revisions.pop() : undefined;
    if (hash !== (revisions.at(-1)?.hash ?? null))
      revisions.push({ time: replaced?.time ?? event.time, commit: event.commit, hash });
  }
  return revisions;
}
