// The jobs that read an archive.
import { readLatestManifest } from "../../../buckets/generations/generations.js";
import type { FileRef } from "../../../buckets/generations/manifest.js";
import { NotLoaded, Refusal } from "../../../domain/common/errors.js";
import type { ArchiveRequest, BackfillRequest } from "../../../domain/history/request.js";
import { isRemote } from "../../../sources/git/repository.js";
import { sourceNamed } from "../../../sources/registry.js";
import type { JobContext } from "../../job-context.js";
import { type DaysStep, planDays, readDays } from "./epss-days.js";
import { type CommitStep, planCommits } from "./plan-commits.js";
import { readCommits } from "./read-commits.js";
import type { ArchivePlan, StepResult } from "./step.js";

export const EMPTY_STORE =
  'The store is empty, and a backfill fills the time before its data. Run "vulnlake ingest" first.';

/** Throws for an archive on another machine while offline. */
export function refuseIfOffline(isOffline: boolean, { location }: ArchiveRequest): void {
  if (!isOffline || !isRemote(location)) return;
  const { hostname } = new URL(location);
  if (/^(localhost|\[::1\]|127(\.\d+){3})$/.test(hostname)) return;
  throw new Refusal(`${hostname} was not asked, because Vulnlake is offline. Give a source and --repo PATH.`);
}

export async function planArchive(
  context: JobContext,
  { origin }: Pick<BackfillRequest, "origin">,
  request: ArchiveRequest,
): Promise<ArchivePlan> {
  refuseIfOffline(context.access.offline || origin.offline, request);
  const manifest = await readLatestManifest(context.store.bucket);
  if (manifest.generation === 0) throw new NotLoaded(EMPTY_STORE);
  return (sourceNamed(request.source).archive ? planCommits : planDays)(context, manifest, request);
}

/** Runs one step of a plan. The label is only for showing progress. */
export async function readArchive(context: JobContext, file: FileRef, _label: string): Promise<StepResult> {
  const step = await context.store.fetchJson<CommitStep | DaysStep>(file);
  const manifest = await readLatestManifest(context.store.bucket);
  return step.kind === "days" ? readDays(context, manifest, step) : readCommits(context, manifest, step);
}
