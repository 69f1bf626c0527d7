// The deadlines that an administrator has set for all projects.
import { Type } from "@sinclair/typebox";
import { PrivateCollection } from "../../../buckets/private/collection.js";
import type { Bucket } from "../../../buckets/storage/bucket.js";
import { type Deadlines, DEFAULT_DEADLINES } from "../../../domain/projects/deadlines.js";

const Days = Type.Record(Type.String(), Type.Number());

/** Every change, oldest first, so that a question about the past gets the deadlines of its time. */
const POLICIES = new PrivateCollection("project-policy", Type.Array(Type.Object({ at: Type.String(), days: Days })));

function deadlinesAfter(changes: { days: Partial<Deadlines> }[] | null): Deadlines {
  return (changes ?? []).reduce<Deadlines>((before, { days }) => ({ ...before, ...days }), DEFAULT_DEADLINES);
}

export async function storedDeadlines(bucket: Bucket, time?: string): Promise<Deadlines> {
  const changes = await POLICIES.document(bucket, "deadlines").read();
  return deadlinesAfter(changes?.filter(({ at }) => time === undefined || at <= time) ?? null);
}

export async function setDeadlines(bucket: Bucket, days: Partial<Deadlines>, at: string): Promise<Deadlines> {
  return deadlinesAfter(
    await POLICIES.document(bucket, "deadlines").update((before) => [...(before ?? []), { at, days }]),
  );
}
