// The deadlines that an administrator has set for all projects.
import { Type } from "@sinclair/typebox";
import { PrivateCollection } from "../../../buckets/private/collection.js";
import type { Bucket } from "../../../buckets/storage/bucket.js";
import { type Deadlines, DEFAULT_DEADLINES } from "../../../domain/projects/deadlines.js";

const POLICIES = new PrivateCollection("project-policy", Type.Record(Type.String(), Type.Number()));

export async function storedDeadlines(bucket: Bucket): Promise<Deadlines> {
  return { ...DEFAULT_DEADLINES, ...(await POLICIES.document(bucket, "deadlines").read()) };
}

export async function setDeadlines(bucket: Bucket, changed: Partial<Deadlines>): Promise<Deadlines> {
  const stored = await POLICIES.document(bucket, "deadlines").update((before) => ({ ...before, ...changed }));
  return { ...DEFAULT_DEADLINES, ...stored };
}
