import {
  ApplicationFailure,
  type ChildWorkflowHandle,
  isCancellation,
  ParentClosePolicy,
  setCurrentDetails,
  setHandler,
  startChild,
  Trigger,
  workflowInfo,
} from "@temporalio/workflow";

import { isPresent, sortedSet, sum } from "../../domain/common/lists.js";
import type { IngestReport, IngestRequest, SourceReport } from "../../domain/ingest/request.js";
import type { PublishReport, StagedSource } from "../../warehouse/publish/work.js";
import { runDueFollowers } from "../publish/followers.js";
import { rebuild } from "../publish/maintenance.js";
import { publishInTurn } from "../publish/publish.js";
import { batchOf } from "../steps/ingest.js";
import { activitiesFor } from "../support/activities.js";
import { startWhenIdIsFree } from "../support/exclusive.js";
import { rootMessage } from "../support/failures.js";
import { workflowIds } from "../support/ids.js";
import { ingestSource, published, staged } from "./ingest-source.js";

const ERRORS_SHOWN_PER_SOURCE = 3;

/** The child workflow that stages one source. */
interface Child {
  source: string;
  handle: ChildWorkflowHandle<typeof ingestSource>;
  /** Resolves when the child signals what it has staged, or when it ends without doing so. */
  result: Promise<StagedSource | null>;
}

/** Reads the sources in parallel, and publishes them as one generation. If a source failed, fails with the report. */
export async function ingest(request: IngestRequest): Promise<IngestReport> {
  const { outdated } = await activitiesFor("check the store").checkStore(request);
  if (outdated.length > 0) await rebuild({ ...request, onlyIfOutdated: true });

  const children = await startChildren(request);
  const results = await Promise.all(children.map(({ result }) => result));
  const publication = await publishInTurn(request.store, batchOf(request, workflowInfo().runId, results));
  const reports = await Promise.all(
    children.map((child, index) => finishChild(child, results[index] ?? null, publication)),
  );
  await runDueFollowers({ ...request, now: request.asOf ?? request.now }, request.recompute ?? false);

  const sources = reports.sort((a, b) => request.sources.indexOf(a.source) - request.sources.indexOf(b.source));
  const { generation, snapshots, compactionDue } = publication;
  const report = { generation, published: publication.published, snapshots, compactionDue, sources };
  setCurrentDetails(
    sources.map(({ source, outcome, changed }) => `- ${source}: ${outcome}, ${changed} changed`).join("\n"),
  );
  const failures = sources.flatMap(({ source, errors }) =>
    errors.slice(0, ERRORS_SHOWN_PER_SOURCE).map((error) => `${source}: ${error}`),
  );
  if (failures.length > 0) throw ApplicationFailure.nonRetryable(failures.join("; "), "SourceFailed", report);
  return report;
}

/** Starts a child for each source, after any other ingest's child for that source has ended. */
async function startChildren(request: IngestRequest): Promise<Child[]> {
  const waiting = new Map<string, Trigger<StagedSource>>();
  setHandler(staged, (result) => waiting.get(result.source)?.resolve(result));
  const children: Child[] = [];
  // The order is always the same, so that two ingests cannot each hold a source that the other waits for.
  for (const source of sortedSet(request.sources)) {
    const signalled = new Trigger<StagedSource>();
    waiting.set(source, signalled);
    const handle = await startWhenIdIsFree(() =>
      startChild(ingestSource, {
        workflowId: workflowIds.source(request.store, source),
        args: [request, source],
        parentClosePolicy: ParentClosePolicy.TERMINATE,
        staticSummary: `Read ${source} from ${request.origin.mirror === null ? "its upstream" : "the mirror"}`,
      }),
    );
    const result = Promise.race([signalled, handle.result() as Promise<StagedSource | null>]).catch((error: unknown) =>
      isCancellation(error) ? null : { source, parts: [], error: rootMessage(error) },
    );
    children.push({ source, handle, result });
  }
  return children;
}

/** Returns the report on a child's source. If the child is waiting for the publish, sends it the report so it ends. */
async function finishChild(
  { source, handle }: Child,
  result: StagedSource | null,
  publication: PublishReport,
): Promise<SourceReport> {
  const report = sourceReport(source, result, publication);
  const isWaiting = result?.parts.some(({ read }) => read);
  // Errors are ignored: a child that an operator has ended needs no signal, and a failure is in the report already.
  if (isWaiting)
    await handle
      .signal(published, report)
      .then(() => handle.result())
      .catch(() => undefined);
  return report;
}

function sourceOutcome(result: StagedSource | null, errors: string[], changed: number): SourceReport["outcome"] {
  if (!result) return "skipped";
  if (errors.length > 0) return "failed";
  return changed > 0 ? "updated" : "unchanged";
}

function sourceReport(source: string, result: StagedSource | null, publication: PublishReport): SourceReport {
  const parts = result?.parts ?? [];
  const total = (count: "read" | "quarantined" | "warnings"): number =>
    sum(parts.map(({ read }) => read?.counts[count] ?? 0));
  const partErrors = parts.map(({ part, error }) =>
    publication.overtaken.includes(`${source}/${part}`)
      ? `${part} was moved by another ingest meanwhile; run this one again`
      : error,
  );
  const errors = [result?.error, ...partErrors].filter(isPresent);
  const changed = publication.changed[source] ?? 0;
  return {
    source,
    outcome: sourceOutcome(result, errors, changed),
    read: total("read"),
    changed,
    quarantined: total("quarantined"),
    warnings: total("warnings"),
    errors: [...new Set(errors)],
  };
}
