// Works out how a batch moves the cursors and the health of its sources.
import type { Manifest, PartState, SourceState } from "../../buckets/generations/manifest.js";
import { canonicalJson, sha256 } from "../../domain/common/canonical-json.js";
import { HOUR, latest } from "../../domain/common/time.js";
import type { Failure } from "../../domain/coverage/health.js";
import { ON_DEMAND } from "../../domain/ingest/request.js";
import type { Batch, StagedPart, StagedRead, StagedSource } from "./work.js";

/** A poll that finds nothing new makes a generation only this often, to record that it happened. */
const CONFIRM_EVERY = HOUR;

/** A batch with the time of its observations. That is never before the store's newest, so it can be after `time`. */
type TimedBatch = Batch & { observedAt: string };

const NEW_PART = {
  cursor: null,
  inventory: null,
  release: null,
  checkedAt: null,
  loadedAt: null,
  firstLoadedAt: null,
  newestAt: null,
  records: 0,
};

export function cursorHash(cursor: PartState["cursor"] | undefined): string {
  return sha256(canonicalJson(cursor ?? null));
}

/** Whether another ingest moved a part after this read began, so that the read was compared with data that is gone. */
export function isOvertaken(state: PartState | undefined, read: StagedRead): boolean {
  const current = cursorHash(state?.cursor);
  return current !== read.from && current !== cursorHash(read.cursor);
}

/** Returns the failure to record: none after a success, and otherwise one that says since when it has been failing. */
function nextFailure(before: Failure | null | undefined, message: string | undefined, at: string): Failure | null {
  return message === undefined ? null : { message, at, since: before?.since ?? at };
}

/** Returns the time of a part's newest record after a read. */
function nextNewestAt(state: PartState, read: StagedRead, origin: PartState["origin"]): string | null {
  // A mirror's full copy is all there is, so an older copy makes the data older. Anything else only adds records.
  const isWholeMirrorCopy = origin === "mirror" && Boolean(read.copy?.inventory);
  return isWholeMirrorCopy ? read.newestAt : latest([state.newestAt, read.newestAt]);
}

function afterRead(state: PartState, read: StagedRead, { origin, time, observedAt }: TimedBatch): PartState {
  const checked = {
    ...state,
    origin,
    checkedAt: time,
    cursor: read.cursor,
    newestAt: nextNewestAt(state, read, origin),
    release: read.release ?? state.release,
  };
  if (!read.copy) return checked;
  const { records, inventory } = read.copy;
  return { ...checked, loadedAt: time, firstLoadedAt: state.firstLoadedAt ?? observedAt, records, inventory };
}

function nextPart(before: PartState | undefined, { read, error, skipped }: StagedPart, batch: TimedBatch): PartState {
  const failure = nextFailure(before?.failure, error, batch.time);
  const state = { ...NEW_PART, origin: batch.origin, ...before, failure, skipped };
  if (read) {
    // A read that failed on the way moves the cursor, but does not count as a check.
    const moved = afterRead(state, read, batch);
    return failure ? { ...moved, checkedAt: state.checkedAt ?? moved.loadedAt } : moved;
  }
  return failure || skipped ? state : { ...state, checkedAt: batch.time };
}

function nextSource(
  before: SourceState | undefined,
  { parts, error, leftOut }: StagedSource,
  batch: TimedBatch,
): SourceState {
  if (leftOut) return { parts: before?.parts ?? {}, failure: null, leftOut };
  const states = new Map(Object.entries(before?.parts ?? {}));
  // A part that never worked and is no longer planned is forgotten, or it would keep its source failing.
  for (const [name, { checkedAt }] of states) {
    const mayStillExist = error !== undefined || parts.some(({ part }) => part === name);
    if (checkedAt === null && !mayStillExist) states.delete(name);
  }
  for (const staged of parts) {
    if (staged.read?.gone) states.delete(staged.part);
    else states.set(staged.part, nextPart(states.get(staged.part), staged, batch));
  }
  return { parts: Object.fromEntries(states), failure: nextFailure(before?.failure, error, batch.time) };
}

/** Returns every source's state after a batch. */
export function nextSources(before: Manifest["sources"], batch: TimedBatch): Manifest["sources"] {
  const sources = new Map(Object.entries(before));
  for (const staged of batch.sources) {
    // Reading one CVE on request says nothing about its source as a whole.
    if (staged.parts.some(({ part }) => part === ON_DEMAND)) continue;
    sources.set(staged.source, nextSource(before[staged.source], staged, batch));
  }
  // A source whose last part has gone is as if it had never been loaded.
  for (const [name, { parts, failure, leftOut }] of sources)
    if (name in before && Object.keys(parts).length === 0 && failure === null && !leftOut) sources.delete(name);
  return Object.fromEntries(sources);
}

/** Splits the sources' states into the times of their last attempts, and everything else as text. */
function splitOffCheckTimes(sources: Manifest["sources"]): { checkTimes: number[]; rest: string } {
  const checkTimes: number[] = [];
  const inFixedOrder: unknown = JSON.parse(canonicalJson(sources));
  const rest = JSON.stringify(inFixedOrder, (member, value: unknown) => {
    const isCheckTime = (member === "checkedAt" || member === "at") && typeof value === "string";
    if (isCheckTime) checkTimes.push(Date.parse(value));
    return isCheckTime ? "" : value;
  });
  return { checkTimes, rest };
}

/** Whether a batch without new records deserves a generation: something has changed, or a check is an hour newer. */
export function isWorthRecording(before: Manifest["sources"], after: Manifest["sources"]): boolean {
  const old = splitOffCheckTimes(before);
  const now = splitOffCheckTimes(after);
  if (old.rest !== now.rest) return true;
  return now.checkTimes.some((time, index) => time - (old.checkTimes[index] ?? 0) >= CONFIRM_EVERY);
}
