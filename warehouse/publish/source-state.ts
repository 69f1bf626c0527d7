// How a batch moves the cursors and health of its sources.
import type { Manifest, PartState, SourceState } from "../../buckets/generations/manifest.js";
import { canonicalJson, sha256 } from "../../domain/common/canonical-json.js";
import { HOUR, latest } from "../../domain/common/time.js";
import type { Failure } from "../../domain/coverage/health.js";
import { ON_DEMAND } from "../../domain/ingest/request.js";
import type { Batch, StagedPart, StagedRead } from "./work.js";

/** A poll that finds nothing new makes a generation only this often, to record that it happened. */
const CONFIRM_EVERY = HOUR;

/** Its observations are never dated before the newest one, so they can be later than its `time`. */
type TimedBatch = Batch & { observedAt: string };

export function cursorHash(cursor: PartState["cursor"] | undefined): string {
  return sha256(canonicalJson(cursor ?? null));
}

/** Another ingest moved the part after this read began, so the read was compared with data that is gone. */
export function isOvertaken(state: PartState | undefined, read: StagedRead): boolean {
  return ![read.from, cursorHash(read.cursor)].includes(cursorHash(state?.cursor));
}

function failureAt(before: Failure | null | undefined, message: string | undefined, at: string): Failure | null {
  return message === undefined ? null : { message, at, since: before?.since ?? at };
}

function nextPart(
  before: PartState | undefined,
  { read, error }: StagedPart,
  { origin, time, observedAt }: TimedBatch,
): PartState {
  const empty = {
    cursor: null,
    inventory: null,
    release: null,
    checkedAt: null,
    loadedAt: null,
    firstLoadedAt: null,
    newestAt: null,
    records: 0,
  };
  const state = { ...empty, origin, ...before, failure: failureAt(before?.failure, error, time) };
  if (error !== undefined) return state;
  if (!read) return { ...state, checkedAt: time };
  return {
    ...state,
    ...(read.copy && {
      loadedAt: time,
      firstLoadedAt: state.firstLoadedAt ?? observedAt,
      records: read.copy.records,
      inventory: read.copy.inventory,
    }),
    origin,
    checkedAt: time,
    cursor: read.cursor,
    // A mirror's copy is all there is, so an older one makes the data older. EPSS days only add up.
    newestAt: origin === "mirror" && read.copy?.inventory ? read.newestAt : latest([state.newestAt, read.newestAt]),
    release: read.release ?? state.release,
  };
}

export function nextSources(before: Manifest["sources"], batch: TimedBatch): Manifest["sources"] {
  const sources = { ...before };
  for (const { source, parts, error } of batch.sources) {
    if (parts.some(({ part }) => part === ON_DEMAND)) continue;
    // A part that only ever failed, and is no longer there, would keep its source failing.
    const isPlanned = (name: string): boolean => error !== undefined || parts.some(({ part }) => part === name);
    const kept = Object.entries(before[source]?.parts ?? {}).filter(
      ([name, { checkedAt }]) => checkedAt !== null || isPlanned(name),
    );
    const next: SourceState = {
      parts: Object.fromEntries(kept),
      failure: failureAt(before[source]?.failure, error, batch.time),
    };
    for (const staged of parts) next.parts[staged.part] = nextPart(next.parts[staged.part], staged, batch);
    const gone = parts.filter(({ read }) => read?.gone).map(({ part }) => part);
    sources[source] = {
      ...next,
      parts: Object.fromEntries(Object.entries(next.parts).filter(([name]) => !gone.includes(name))),
    };
  }
  // A source whose last part has gone is as if it had never been loaded.
  const isEmptied = (source: string, { parts, failure }: SourceState): boolean =>
    Object.keys(parts).length === 0 && failure === null && source in before;
  return Object.fromEntries(Object.entries(sources).filter(([source, state]) => !isEmptied(source, state)));
}

/** False when only the times of checks differ, and not by much. */
export function isWorthRecording(before: Manifest["sources"], after: Manifest["sources"]): boolean {
  const times = (sources: Manifest["sources"]): { rest: string; checks: number[] } => {
    const checks: number[] = [];
    const rest = JSON.stringify(JSON.parse(canonicalJson(sources)), (name, value: unknown) => {
      if ((name !== "checkedAt" && name !== "at") || typeof value !== "string") return value;
      checks.push(Date.parse(value));
      return "";
    });
    return { rest, checks };
  };
  const [old, now] = [times(before), times(after)];
  return old.rest !== now.rest || now.checks.some((check, index) => check - (old.checks[index] ?? 0) >= CONFIRM_EVERY);
}
