// How a batch moves the cursors and health of its sources.
import type { Manifest, PartState, SourceState } from "../../buckets/manifest.js";
import { canonicalJson, sha256 } from "../../domain/canonical-json.js";
import type { Failure } from "../../domain/health.js";
import { HOUR, latest } from "../../domain/time.js";
import type { Batch, StagedPart, StagedRead } from "./batch.js";

/** A poll that finds nothing new makes a generation only this often, to record that it happened. */
const CONFIRM_EVERY = HOUR;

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

function nextPart(before: PartState | undefined, { read, error }: StagedPart, { origin, time }: Batch): PartState {
  const empty = {
    cursor: null,
    inventory: null,
    release: null,
    checkedAt: null,
    loadedAt: null,
    newestAt: null,
    records: 0,
  };
  const state = { ...empty, origin, ...before, failure: failureAt(before?.failure, error, time) };
  if (error !== undefined) return state;
  if (!read) return { ...state, checkedAt: time };
  return {
    ...state,
    ...(read.copy && { loadedAt: time, records: read.copy.records, inventory: read.copy.inventory }),
    origin,
    checkedAt: time,
    cursor: read.cursor,
    newestAt: latest([state.newestAt, read.newestAt]),
    release: read.release ?? state.release,
  };
}

export function nextSources(before: Manifest["sources"], batch: Batch): Manifest["sources"] {
  const sources = { ...before };
  for (const { source, parts, error } of batch.sources) {
    const next: SourceState = {
      parts: { ...before[source]?.parts },
      failure: failureAt(before[source]?.failure, error, batch.time),
    };
    for (const staged of parts) next.parts[staged.part] = nextPart(next.parts[staged.part], staged, batch);
    sources[source] = next;
  }
  return sources;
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
