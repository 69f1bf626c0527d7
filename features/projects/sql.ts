// The SQL views of projects, for the operator's own `vulnlake sql`. They are private, so no export or warehouse has them.
import { open } from "node:fs/promises";
import type { Bucket } from "../../buckets/storage/bucket.js";
import { iso } from "../../domain/common/time.js";
import { dueAt, type Deadlines } from "../../domain/projects/deadlines.js";
import { standingAt } from "../../domain/projects/tracking.js";
import { targetOf } from "../../domain/scan/targets.js";
import { type Database, literal, pathLiteral } from "../../warehouse/sql/database.js";
import type { Snapshot } from "./portfolio.js";
import { storedDeadlines } from "./stored/deadlines.js";
import { decodeInventory } from "./stored/inventory-file.js";
import type { Project } from "./stored/project.js";
import { folderOf, readList } from "./stored/revisions.js";

interface RowSource {
  bucket: Bucket;
  time: string;
  deadlines: Deadlines;
}

interface ProjectView {
  about: string;
  /** The columns with their types, in the order of each row's values. */
  columns: string;
  rowsOf(project: Project, source: RowSource): Promise<unknown[][]>;
}

export const PROJECT_VIEWS: Record<string, ProjectView> = {
  projects: {
    about: "One row for each project, with its newest upload",
    columns:
      "name VARCHAR, owner VARCHAR, tags VARCHAR[], version VARCHAR, uploaded_at TIMESTAMP, components INTEGER, open_findings INTEGER, overdue INTEGER, judged_at TIMESTAMP",
    rowsOf({ name, owner, tags, inForce: [newest], counts, judged }) {
      const { version, at, components } = newest?.upload ?? {};
      return Promise.resolve([[name, owner, tags, version, at, components, counts.open, counts.overdue, judged.at]]);
    },
  },
  project_components: {
    about: "The packages of each project's uploads in force",
    columns:
      "project VARCHAR, project_version VARCHAR, ecosystem VARCHAR, name VARCHAR, version VARCHAR, purl VARCHAR, dev BOOLEAN",
    async rowsOf(project, { bucket }) {
      const rows: unknown[][] = [];
      for (const { upload } of project.inForce) {
        const { inventories } = decodeInventory(await folderOf(bucket, project).read(upload.inventory));
        for (const component of inventories
          .flatMap(({ components }) => components)
          .filter(({ notPackage }) => !notPackage)) {
          const [{ name, version, purl, query, ecosystem }] = targetOf(component).lookups;
          rows.push([
            project.name,
            upload.version,
            "kind" in query ? ecosystem : query.ecosystem.name,
            name,
            version,
            purl,
            component.dev,
          ]);
        }
      }
      return rows;
    },
  },
  project_findings: {
    about: "Every finding that a project has or had",
    columns:
      "project VARCHAR, id VARCHAR, cves VARCHAR[], package VARCHAR, version VARCHAR, purl VARCHAR, fixed_in VARCHAR, severity VARCHAR, kev BOOLEAN, state VARCHAR, first_seen_at TIMESTAMP, resolved_at TIMESTAMP, due_at TIMESTAMP",
    async rowsOf(project, { bucket, time, deadlines }) {
      const findings = await readList(bucket, project, "findings");
      return findings.map((finding) => {
        const { id, cves, name, version, purl, fixedIn, firstSeenAt, resolvedAt, standings } = finding;
        const {
          severity = "unknown",
          kev,
          state,
          kevDueAt = null,
        } = standingAt(finding, time) ?? standings.at(-1) ?? {};
        const due = dueAt(firstSeenAt, severity, kevDueAt, deadlines);
        return [
          project.name,
          id,
          cves,
          name,
          version,
          purl,
          fixedIn,
          severity,
          kev,
          state,
          firstSeenAt,
          resolvedAt,
          due,
        ];
      });
    },
  },
  project_triage: {
    about: "Every decision, assignment and comment, with who made it",
    columns:
      "project VARCHAR, made_at TIMESTAMP, made_by VARCHAR, id VARCHAR, package VARCHAR, version VARCHAR, state VARCHAR, justification VARCHAR, until TIMESTAMP, assignee VARCHAR, comment VARCHAR",
    async rowsOf(project, { bucket }) {
      const log = await readList(bucket, project, "triage");
      return log.map(
        ({ at, by, flaw, packageName, packageVersion, state, justification, until, assignee, comment }) => {
          return [
            project.name,
            at,
            by,
            flaw.id,
            packageName,
            packageVersion,
            state,
            justification,
            until,
            assignee,
            comment,
          ];
        },
      );
    },
  },
};

/** Returns the names of the views that a query may read. Only those are filled, since that reads every project. */
export function projectViewsIn(query: string): string[] {
  return Object.keys(PROJECT_VIEWS).filter((name) => new RegExp(`\\b${name}\\b`, "i").test(query));
}

/** Adds one view to a database. `path` is a scratch file, which must stay until the last query. */
export async function addProjectView(
  database: Database,
  name: string,
  entries: Snapshot,
  { bucket, now, path }: { bucket: Bucket; now: number; path: string },
): Promise<void> {
  const view = PROJECT_VIEWS[name];
  if (!view) return;
  const columns = view.columns.split(", ").map((column) => column.split(" ") as [name: string, type: string]);
  const source = { bucket, time: iso(now), deadlines: await storedDeadlines(bucket) };
  const file = await open(path, "w", 0o600);
  try {
    for (const { project } of entries) {
      const rows = await view.rowsOf(project, source);
      const records = rows.map((row) => Object.fromEntries(columns.map(([column], at) => [column, row[at] ?? null])));
      await file.write(records.map((record) => `${JSON.stringify(record)}\n`).join(""));
    }
  } finally {
    await file.close();
  }
  const types = columns.map(([column, type]) => `${literal(column)}: ${literal(type)}`).join();
  const rows = `read_json(${pathLiteral(path)}, format = 'newline_delimited', columns = {${types}})`;
  await database.run(`CREATE VIEW ${name} AS FROM ${rows}; COMMENT ON VIEW ${name} IS ${literal(view.about)}`);
}
