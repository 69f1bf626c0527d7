// The page of one project: its findings with a form to triage them in bulk, and its history.
import { hasRoleIn, type Identity } from "../../../../domain/access/roles.js";
import { groupBy } from "../../../../domain/common/lists.js";
import { counted, shorten } from "../../../../domain/common/text.js";
import { TRIAGE_STATES } from "../../../../domain/matching/findings.js";
import { JUSTIFICATIONS } from "../../../../domain/policy/vex/statement.js";
import { needsAttention } from "../../../../domain/projects/tracking.js";
import { labelOf } from "../../../../domain/scan/rows.js";
import { type findingsOf, type ProjectScan, resolvedBy } from "../../../../features/projects/read.js";
import { API_PREFIX } from "../../../http/declaration.js";
import { fixedInText, FlawLinks, Urgency } from "../../findings.js";
import { Badge, Choice, dayOf, Doubts, entriesToOptions, Facts, IdLink, Paging, spaced, Table } from "../../parts.js";
import { DateField, PastBanner, projectPath, StateBadge, UploadForm } from "./parts.js";

type Row = Awaited<ReturnType<typeof findingsOf>>[number];

const PER_PAGE = 200;
const MAX_HISTORY_ROWS = 200;
const REOPENED = { expired: "its decision has expired", kev: "it has entered KEV" };

const optionsOf = (words: readonly string[], none: string): Record<string, string> => ({
  "": none,
  ...Object.fromEntries(words.map((word) => [word, spaced(word)])),
});

/** Returns what the triage form sends for a finding: its id, a space, and its package. */
export const selectorOf = ({ id, component }: Row): string => `${id} ${component.purl ?? labelOf(component)}`;

function triageCell({ state, triage, vex }: Row) {
  const { until, justification, reopened, by, assignee, comment } = triage ?? {};
  const notes = [
    reopened && `Reopened, since ${REOPENED[reopened]}`,
    until && `Until ${dayOf(until)}`,
    justification && spaced(justification),
    by && `Decided by ${by}`,
    assignee && `Assigned to ${assignee}`,
    !triage && vex && "From the upload's VEX",
    comment && shorten(comment, 300),
  ];
  return (
    <>
      <StateBadge state={state} />
      {notes.some(Boolean) && <div class="muted">{notes.filter(Boolean).join(" · ")}</div>}
    </>
  );
}

function findingCells(row: Row, mayTriage: boolean) {
  const { id, cves, component, lowestClearVersion, firstSeenAt, dueAt, overdue, state } = row;
  const label = labelOf(component);
  return [
    <>
      {mayTriage && (
        <input type="checkbox" name="finding" value={selectorOf(row)} aria-label={`${cves[0] ?? id} in ${label}`} />
      )}{" "}
      <Urgency finding={{ ...row, vex: undefined }} />
    </>,
    <FlawLinks finding={row} />,
    label,
    lowestClearVersion ?? fixedInText(row),
    triageCell(row),
    <time>{dayOf(firstSeenAt)}</time>,
    needsAttention(state) ? (
      <>
        <time>{dayOf(dueAt)}</time> {overdue && <Badge word="critical" label="overdue" />}
      </>
    ) : null,
  ];
}

function DecisionFields() {
  return (
    <fieldset>
      <legend>For the chosen findings</legend>
      <div class="row">
        <Choice name="state" label="Decision" options={optionsOf(TRIAGE_STATES, "leave as it is")} />
        <Choice name="justification" label="Why, if not affected" options={optionsOf(JUSTIFICATIONS, "")} />
        <label>
          Until, if accepted
          <input type="date" name="until" />
        </label>
        <label>
          Assignee
          <input name="assignee" />
        </label>
      </div>
      <label>
        Comment
        <textarea name="comment" rows={2} maxLength={4000} />
      </label>
      <button>Record</button>
    </fieldset>
  );
}

function History({ scanned: { state, time }, at }: { scanned: ProjectScan; at: string | undefined }) {
  const byThen = <T extends { at: string }>(list: readonly T[]): T[] =>
    list
      .filter((one) => at === undefined || one.at <= at)
      .slice(-MAX_HISTORY_ROWS)
      .reverse();
  const apiPath = API_PREFIX + projectPath(state.project.name);
  const log = byThen(state.triage).map((entry) => [
    <time>{dayOf(entry.at)}</time>,
    entry.by,
    <IdLink id={entry.flaw.id} />,
    entry.packageName,
    [entry.state && spaced(entry.state), entry.assignee && `assigned to ${entry.assignee}`, entry.comment]
      .filter(Boolean)
      .join(" · "),
  ]);
  const resolved = resolvedBy(state.findings, time)
    .slice(0, MAX_HISTORY_ROWS)
    .map(({ id, component, firstSeenAt, resolvedAt }) => [
      <IdLink id={id} />,
      labelOf(component),
      dayOf(firstSeenAt),
      dayOf(resolvedAt),
    ]);
  const uploads = byThen(state.uploads).map(({ id, version, at: uploadedAt, by, components, originals }) => [
    <time>{dayOf(uploadedAt)}</time>,
    version,
    by,
    components,
    originals
      .slice(0, 10)
      .map((_, file) => [<a href={`${apiPath}/uploads/${id}?file=${file}`}>file {file + 1}</a>, " "]),
  ]);
  return (
    <>
      <h2>Latest decisions and comments</h2>
      <Table
        label="Decisions"
        headings={["When", "Who", "Flaw", "Package", "What"]}
        rows={log}
        fold={10}
        empty="None yet."
      />
      <h2>Lately resolved</h2>
      <Table
        label="Resolved"
        headings={["Flaw", "Package", "First seen", "Resolved"]}
        rows={resolved}
        fold={10}
        empty="None yet."
      />
      <h2>Latest uploads</h2>
      <Table label="Uploads" headings={["When", "Version", "Who", "Components", "Download"]} rows={uploads} fold={5} />
    </>
  );
}

function Components({ scanned: { scan } }: { scanned: ProjectScan }) {
  const inDoubt = groupBy(
    scan.components.filter(({ reason }) => reason),
    ({ reason }) => reason,
  );
  const unchecked = [...inDoubt]
    .slice(0, MAX_HISTORY_ROWS)
    .map(([reason, some]) => [some.length, reason, shorten(some.map(labelOf).join(", "), 160)]);
  return (
    <>
      <h2>Not checked, or not fully</h2>
      <Table
        label="Not checked"
        headings={["Count", "Why", "Components"]}
        rows={unchecked}
        fold={5}
        empty="Every package was checked."
      />
      <details>
        <summary>All {counted(scan.components.length, "component")}</summary>
        <p class="prose">{shorten([...new Set(scan.components.map(labelOf))].sort().join(", "), 100_000)}</p>
      </details>
    </>
  );
}

interface ProjectProps {
  scanned: ProjectScan;
  findings: Row[];
  caller: Identity;
  at: string | undefined;
  query: Record<string, string | undefined>;
}

export function ProjectView({ scanned, findings, caller, at, query }: ProjectProps) {
  const { state, upload, scan } = scanned;
  const { name, owner, tags } = state.project;
  const path = projectPath(name);
  const isInForce = at === undefined && state.project.inForce.some((one) => one.upload.id === upload.id);
  const mayTriage = isInForce && hasRoleIn(caller, "triager", name);
  const open = findings.filter((row) => needsAttention(row.state));
  const search = query.q?.toLowerCase() ?? "";
  const mentions = ({ id, cves, component, triage }: Row): boolean =>
    [id, ...cves, labelOf(component), triage?.assignee].join(" ").toLowerCase().includes(search);
  const chosen = findings.filter((row) => (query.state ?? row.state) === row.state && mentions(row));
  const offset = Math.max(0, Math.trunc(Number(query.offset)) || 0);
  const versions = [...new Set(state.uploads.map(({ version }) => version).reverse())].slice(0, MAX_HISTORY_ROWS);
  const asked = new URLSearchParams({ version: upload.version, ...(at !== undefined && { at }) }).toString();
  const table = (
    <Table
      label="Findings"
      headings={["Urgency", "Flaw", "Package", "Upgrade to", "State", "First seen", "Due"]}
      rows={chosen.slice(offset, offset + PER_PAGE).map((row) => findingCells(row, mayTriage))}
      empty={findings.length > 0 ? "None passes the filter." : "None in what was checked."}
    />
  );
  return (
    <>
      <h1>{name}</h1>
      <PastBanner at={at} />
      {query.recorded && (
        <p class="banner" role="status">
          Recorded for {counted(Number(query.recorded) || 0, "finding")}.
        </p>
      )}
      <p class="lead">
        {counted(open.length, "open finding")} in {counted(scan.summary.components, "component")}:{" "}
        {open.filter(({ kev }) => kev).length} known to be exploited, {open.filter(({ overdue }) => overdue).length}{" "}
        overdue. {findings.length - open.length} settled, and {counted(scan.summary.notChecked, "component")} not
        checked.
      </p>
      <Doubts doubts={scan.doubts} />
      <Facts
        facts={{
          Version: `${upload.version}, uploaded ${dayOf(upload.at)} by ${upload.by}`,
          Owner: owner,
          Tags: tags.join(", "),
        }}
      />
      <p class="row">
        <a href={`/account?follow=${encodeURIComponent(name)}`}>Follow by mail</a>
        <a href={`${API_PREFIX}${path}/vex?${asked}`}>OpenVEX</a>
        <a href={`${API_PREFIX}${path}/vex?${asked}&format=cyclonedx`}>CycloneDX VEX</a>
        <a href={`${API_PREFIX}${path}/findings?${asked}`}>JSON</a>
      </p>
      <h2>Findings</h2>
      <form class="row" action={path}>
        <label class="wide">
          Flaw, package or assignee
          <input name="q" value={query.q} />
        </label>
        <Choice name="state" label="In state" options={optionsOf(TRIAGE_STATES, "any")} chosen={query.state} />
        <Choice
          name="version"
          label="Of version"
          options={entriesToOptions(versions, "newest")}
          chosen={query.version}
        />
        <DateField at={query.at} />
        <button class="plain">Show</button>
      </form>
      {mayTriage && chosen.length > 0 ? (
        <form method="post" action={`${path}/triage`}>
          {table}
          <DecisionFields />
        </form>
      ) : (
        table
      )}
      <Paging query={query} offset={offset} limit={PER_PAGE} total={chosen.length} />
      <Components scanned={scanned} />
      <History scanned={scanned} at={at} />
      {hasRoleIn(caller, "uploader", name) && (
        <details>
          <summary>Upload a new inventory</summary>
          <UploadForm name={name} />
        </details>
      )}
    </>
  );
}
