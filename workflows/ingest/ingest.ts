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
import type { Published, StagedSource } from "../../activities/index.js";
import { isPresent, sortedSet, sum } from "../../domain/common/lists.js";
import type { IngestReport, IngestRequest, SourceReport } from "../../domain/ingest/request.js";
import { runDueFollowers } from "../publish/followers.js";
import { rebuild } from "../publish/maintenance.js";
import { publishInTurn } from "../publish/publish.js";
import { batchOf } from "../steps/ingest.js";
import { activitiesFor } from "../support/activities.js";
import { startWhenIdIsFree } from "../support/exclusive.js";
import { rootMessage } from "../support/failures.js";
import { workflowIds } from "../support/ids.js";
import { ingestSource, published, staged } from "./ingest-source.js";

interface Child {
  source: string;
  handle: ChildWorkflowHandle<typeof ingestSource>;
  result: Promise<StagedSource | null>;
}

/** Reads the sources side by side and publishes them as one generation. Fails, with its report, if a source did. */
export async function ingest(request: IngestRequest): Promise<IngestReport> {
  const { outdated } = await activitiesFor("check the store").checkStore(request);
  if (outdated.length > 0) await rebuild({ ...request, onlyIfOutdated: true });

  const waiting = new Map<string, Trigger<StagedSource>>();
  setHandler(staged, (result) => waiting.get(result.source)?.resolve(result));
  const children: Child[] = [];
  // Always in the same order, so that two ingests cannot each hold a source that the other waits for.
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
  const results = await Promise.all(children.map(({ result }) => result));

  const generation = await publishInTurn(request.store, batchOf(request, workflowInfo().runId, results));

  const reports = await Promise.all(
    children.map(async ({ source, handle }, index) => {
      const result = results[index] ?? null;
      const report = reportOn(source, result, generation);
      // A child that an operator ended meanwhile needs no release, and a failed one is in the report already.
      if (result?.parts.some(({ read }) => read))
        await handle
          .signal(published, report)
          .then(() => handle.result())
          .catch(() => undefined);
      return report;
    }),
  );
  await runDueFollowers({ ...request, now: request.asOf ?? request.now }, request.recompute ?? false);
  const sources = reports.sort((a, b) => request.sources.indexOf(a.source) - request.sources.indexOf(b.source));
  const { published: isNew, snapshots, compactionDue } = generation;
  const report = { generation: generation.generation, published: isNew, snapshots, compactionDue, sources };
  setCurrentDetails(
    sources.map(({ source, outcome, changed }) => `- ${source}: ${outcome}, ${changed} changed`).join("\n"),
  );
  const failures = sources.flatMap(({ source, errors }) => errors.slice(0, 3).map((error) => `${source}: ${error}`));
  if (failures.length > 0) throw ApplicationFailure.nonRetryable(failures.join("; "), "SourceFailed", report);
  return report;
}

function reportOn(source: string, result: StagedSource | null, { changed, overtaken }: Published): SourceReport {
  const parts = result?.parts ?? [];
  const total = (count: "read" | "quarantined" | "warnings"): number =>
    sum(parts.map(({ read }) => read?.counts[count] ?? 0));
  const errors = [
    result?.error,
    ...parts.map(({ part, error }) =>
      overtaken.includes(`${source}/${part}`)
        ? `${part} was moved by another ingest meanwhile; run this one again`
        : error,
    ),
  ].filter(isPresent);
  const records = changed[source] ?? 0;
  return {
    source,
    outcome: !result ? "skipped" : errors.length > 0 ? "failed" : records > 0 ? "updated" : "unchanged",
    read: total("read"),
    changed: records,
    quarantined: total("quarantined"),
    warnings: total("warnings"),
    errors: [...new Set(errors)],
  };
}
