import { ApplicationFailure, WorkflowFailedError } from "@temporalio/client";
import { Refusal } from "../../domain/common/errors.js";
import { counted } from "../../domain/common/text.js";
import type { IngestReport, IngestRequest } from "../../domain/ingest/request.js";
import { rootMessage } from "../../workflows/support/failures.js";
import type { Session } from "../temporal/session.js";
import { table } from "../../domain/common/table.js";

/** Throws a workflow's failure as a plain message for the operator, because its stack would show only the client. */
export function refuseFailure(error: unknown): never {
  throw error instanceof WorkflowFailedError ? new Refusal(rootMessage(error)) : error;
}

/** Runs an ingest, and returns its report even if a source failed. */
export function runIngest(session: Session, request: IngestRequest): Promise<IngestReport> {
  const summary = `Ingest ${request.sources.join(", ")}${request.asOf ? ` as of ${request.asOf}` : ""}`;
  return session.run("ingest", summary, request).catch((error: unknown) => {
    const cause = error instanceof WorkflowFailedError ? error.cause : undefined;
    if (cause instanceof ApplicationFailure && cause.type === "SourceFailed") return cause.details?.[0] as IngestReport;
    return refuseFailure(error);
  });
}

export function describeReport({ generation, published, snapshots, sources }: IngestReport): string[] {
  const rows = sources.map(({ source, outcome, read, changed, quarantined, warnings }) =>
    outcome === "skipped" ? [source, "skipped"] : [source, outcome, read, changed, quarantined, warnings],
  );
  return [
    ...table(["source", "outcome", "read", "changed", "quarantined", "warnings"], rows),
    published
      ? `Published generation ${generation}, with ${counted(snapshots, "new CVE snapshot")}.`
      : `Nothing new; the store stays at generation ${generation}.`,
  ];
}

export function failuresIn({ sources }: IngestReport): string[] {
  return sources.flatMap(({ source, errors }) => errors.map((error) => `${source} failed: ${error}`));
}
