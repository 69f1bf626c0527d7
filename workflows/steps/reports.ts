// Words what an ingest did.
import { isPresent, sum } from "../../domain/common/lists.js";
import type { IngestReport, SourceReport } from "../../domain/ingest/request.js";
import type { PublishReport, StagedSource } from "../../warehouse/publish/work.js";

function outcomeOf(errors: string[], changed: number): SourceReport["outcome"] {
  if (errors.length > 0) return "failed";
  return changed > 0 ? "updated" : "unchanged";
}

/** Reports on one source in one pass. `result` is null if there was nothing to read it from. */
export function sourceReport(source: string, result: StagedSource | null, publication: PublishReport): SourceReport {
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
    outcome: result ? outcomeOf(errors, changed) : "skipped",
    read: total("read"),
    changed,
    quarantined: total("quarantined"),
    warnings: total("warnings"),
    errors: [...new Set(errors)],
  };
}

/** Adds up a source's passes. The errors are those of the last, since each pass tries again what failed before. */
function addPass(earlier: SourceReport, later: SourceReport): SourceReport {
  const changed = earlier.changed + later.changed;
  return {
    ...later,
    outcome: outcomeOf(later.errors, changed),
    read: earlier.read + later.read,
    changed,
    quarantined: earlier.quarantined + later.quarantined,
    warnings: earlier.warnings + later.warnings,
  };
}

/** Joins the reports of an ingest's passes, of which there is at least one. `order` is that of the sources. */
export function joinReports(passes: IngestReport[], order: readonly string[]): IngestReport {
  const joined = passes.reduce((earlier, later) => ({
    ...later,
    published: earlier.published || later.published,
    snapshots: earlier.snapshots + later.snapshots,
    sources: earlier.sources.map((report) => {
      const again = later.sources.find(({ source }) => source === report.source);
      return again ? addPass(report, again) : report;
    }),
  }));
  return { ...joined, sources: joined.sources.toSorted((a, b) => order.indexOf(a.source) - order.indexOf(b.source)) };
}
