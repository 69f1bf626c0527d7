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

import { sortedSet } from "../../domain/common/lists.js";
import type { IngestReport, IngestRequest, SourceReport } from "../../domain/ingest/request.js";
import type { Batch, PublishReport, StagedSource } from "../../warehouse/publish/work.js";
import { runDueFollowers } from "../publish/followers.js";
import { rebuild } from "../publish/maintenance.js";
import { publishInTurn } from "../publish/publish.js";
import { batchOf, nextPass } from "../steps/ingest.js";
import { activitiesFor } from "../support/activities.js";
import { startWhenIdIsFree } from "../support/exclusive.js";
import { rootMessage } from "../support/failures.js";
import { workflowIds } from "../support/ids.js";
import { ingestSource, published, staged } from "./ingest-source.js";
import { joinReports, sourceReport } from "../steps/reports.js";

const ERRORS_SHOWN_PER_SOURCE = 3;

/** The child workflow that stages one source. */
interface Child {
  source: string;
  handle: ChildWorkflowHandle<typeof ingestSource>;
  /** Resolves when the child signals what it has staged, or when it ends without doing so. */
  result: Promise<StagedSource | null>;
}

/** Reads the sources in parallel, and publishes them as one generation. */
async function runPass(request: IngestRequest, id: string): Promise<{ batch: Batch; report: IngestReport }> {
  const children = await startChildren(request);
  const results = await Promise.all(children.map(({ result }) => result));
  const batch = batchOf(request, id, results);
  const publication = await publishInTurn(request.store, batch);
  const sources = await Promise.all(
    children.map((child, index) => finishChild(child, results[index] ?? null, publication)),
  );
  const { generation, snapshots, compactionDue } = publication;
  return { batch, report: { generation, published: publication.published, snapshots, compactionDue, sources } };
}

/** Ingests the sources, in several passes if it is a large first load. If a source failed, fails with the report. */
export async function ingest(request: IngestRequest): Promise<IngestReport> {
  const { outdated, inWaves } = await activitiesFor("check the store").checkStore(request);
  if (outdated.length > 0) await rebuild({ ...request, onlyIfOutdated: true });

  const passes: IngestReport[] = [];
  let pass: IngestRequest | null = { ...request, wave: inWaves ? 1 : undefined };
  while (pass) {
    const { runId } = workflowInfo();
    const { batch, report } = await runPass(pass, passes.length === 0 ? runId : `${runId}/${passes.length}`);
    passes.push(report);
    pass = nextPass(pass, batch, passes.length);
  }
  await runDueFollowers({ ...request, now: request.asOf ?? request.now }, request.recompute ?? false);

  const report = joinReports(passes, request.sources);
  const { sources } = report;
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
