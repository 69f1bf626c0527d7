import type { portfolioFor, usageFor } from "../../api/routes/projects/portfolio.js";
import type { triageRow } from "../../api/routes/projects/triage.js";
import { Refusal } from "../../domain/common/errors.js";
import { table } from "../../domain/common/table.js";
import { counted } from "../../domain/common/text.js";
import type { Doubt } from "../../domain/coverage/doubt.js";
import type { UnappliedStatement } from "../../domain/policy/vex/apply.js";
import type { ScannedComponent } from "../../domain/scan/result.js";
import { labelOf } from "../../domain/scan/rows.js";
import type { findingsOf } from "../../features/projects/read.js";
import { readInput } from "../scan/inputs.js";
import { type Api, type ApiCall, openApi } from "../server/api-client.js";
import type { Settings } from "../settings/settings.js";
import { note, say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

export const EVERY_ROW = 100_000;

/** What an action is given. `target` is the word after it, which is usually a project's name. */
interface Asking {
  api: Api;
  settings: Settings;
  target: string;
}

/** The `data` of an answer, and how it reads on a terminal. */
interface Shown {
  data: unknown;
  lines: string[];
}

type Action = (asking: Asking) => Promise<Shown>;

const tableOr = (empty: string, ...[headings, rows]: Parameters<typeof table>): string[] =>
  rows.length > 0 ? table(headings, rows) : [empty];

/** Asks for a list, and notes its doubts and what `--limit` has left out. */
async function askList({ api, settings: { at, limit } }: Asking, call: ApiCall): Promise<unknown> {
  const { data } = await api({ ...call, query: { at, limit: limit ?? EVERY_ROW, ...call.query } });
  const { total, limit: shown, doubts = [] } = data as { total: number; limit: number; doubts?: Doubt[] };
  for (const { reason } of doubts) note(`Note: ${reason}.`);
  if (total > shown) note(`Note: these are the first ${shown} of ${total}.`);
  return data;
}

const list: Action = async (asking) => {
  const { tag, owner } = asking.settings;
  const data = (await askList(asking, {
    path: "/projects",
    query: { name: asking.target || null, tag, owner },
  })) as Awaited<ReturnType<typeof portfolioFor>>;
  const rows = data.projects.map(({ name, version, findings: counts, notChecked, ...row }) => [
    name,
    version,
    row.owner,
    counts.open,
    counts.critical,
    counts.kev,
    counts.overdue,
    notChecked,
  ]);
  const headings = ["project", "version", "owner", "open", "critical", "kev", "overdue", "not checked"];
  return { data, lines: tableOr('There are no projects. "vulnlake scan . --project NAME" makes one.', headings, rows) };
};

const findings: Action = async (asking) => {
  const { state, severity, "project-version": version } = asking.settings;
  const call = {
    path: "/projects/:name/findings",
    params: { name: asking.target },
    query: { state, severity, version },
  };
  const data = (await askList(asking, call)) as {
    findings: Awaited<ReturnType<typeof findingsOf>>;
    notChecked: number;
  };
  const rows = data.findings.map((one) => [
    one.cves[0] ?? one.id,
    `${one.severity}${one.kev ? ", KEV" : ""}`,
    labelOf(one.component),
    one.lowestClearVersion ?? one.fixedIn ?? "no fix known",
    one.state,
    one.triage?.assignee ?? null,
    `${one.dueAt.slice(0, 10)}${one.overdue ? ", overdue" : ""}`,
  ]);
  const headings = ["flaw", "severity", "package", "upgrade to", "state", "assignee", "due"];
  const unchecked = data.notChecked > 0 ? [`${counted(data.notChecked, "component")} could not be checked.`] : [];
  return { data, lines: [...tableOr("No findings in what was checked.", headings, rows), ...unchecked] };
};

const components: Action = async (asking) => {
  const call = {
    path: "/projects/:name/components",
    params: { name: asking.target },
    query: { version: asking.settings["project-version"] },
  };
  const data = (await askList(asking, call)) as { components: ScannedComponent[] };
  const rows = data.components.map((one) => [labelOf(one), one.ecosystem, one.status, one.findings.length]);
  return { data, lines: tableOr("It has no components.", ["package", "ecosystem", "status", "findings"], rows) };
};

const log: Action = async (asking) => {
  const data = (await askList(asking, { path: "/projects/:name/triage", params: { name: asking.target } })) as {
    entries: ReturnType<typeof triageRow>[];
  };
  const rows = data.entries.map((one) => [
    one.at.slice(0, 16),
    one.by,
    one.id,
    one.package,
    one.state ?? null,
    one.assignee ?? null,
    one.comment ?? null,
  ]);
  return {
    data,
    lines: tableOr(
      "Nothing has been decided.",
      ["when", "who", "flaw", "package", "state", "assignee", "comment"],
      rows,
    ),
  };
};

const using: Action = async (asking) => {
  const { ecosystem, tag, owner } = asking.settings;
  const data = (await askList(asking, {
    path: "/usage",
    query: { package: asking.target, ecosystem, tag, owner },
  })) as Awaited<ReturnType<typeof usageFor>>;
  const rows = data.projects.flatMap((project) =>
    project.components.map((one) => [project.name, one.projectVersion, project.owner, labelOf(one)]),
  );
  const hidden =
    data.incomplete > 0
      ? [`It may also be in ${counted(data.incomplete, "other project")}, whose inventory is incomplete.`]
      : [];
  return {
    data,
    lines: [...tableOr("No project lists it.", ["project", "version", "owner", "package"], rows), ...hidden],
  };
};

const importVex: Action = async ({ api, settings, target: name }) => {
  if (settings.vex === null) throw new Refusal("Name the statements with --vex FILE.");
  const documents = await Promise.all(
    settings.vex.map((path) => readInput(path, (document) => document, "Send OpenVEX, CycloneDX or CSAF as JSON.")),
  );
  const answer = await api({ method: "POST", path: "/projects/:name/vex", params: { name }, body: documents.flat() });
  const data = answer.data as { entries: unknown[]; unapplied: UnappliedStatement[] };
  const unapplied = data.unapplied.map(({ vulnerability, reason }) => `Not applied to ${vulnerability}: ${reason}.`);
  return { data, lines: [`Recorded ${counted(data.entries.length, "decision")}.`, ...unapplied] };
};

const set: Action = async ({ api, settings: { owner, tag, keep }, target: name }) => {
  const body = { owner: owner ?? undefined, tags: tag ?? undefined, keep: keep === "none" ? [] : (keep ?? undefined) };
  const { data } = await api({ method: "POST", path: "/projects/:name", params: { name }, body });
  return { data, lines: [`Changed ${name}.`] };
};

const remove: Action = async ({ api, target: name }) => {
  const { data } = await api({ method: "DELETE", path: "/projects/:name", params: { name } });
  return { data, lines: [`Deleted ${name}, with its uploads and decisions.`] };
};

/** Shows the deadlines, after changing those in a list such as `critical=3,high=14`. */
const deadlines: Action = async ({ api, target }) => {
  const changes = target.split(",").map((pair) => pair.split("="));
  const body = Object.fromEntries(
    changes.map(([severity = "", days]) => [severity.trim().toLowerCase(), days ? Number(days) : null]),
  );
  const { data } = await api(target === "" ? { path: "/deadlines" } : { method: "POST", path: "/deadlines", body });
  return { data, lines: table(["severity", "days"], Object.entries(data as Record<string, number>)) };
};

const ACTIONS = new Map(
  Object.entries({ list, findings, components, log, using, import: importVex, set, remove, deadlines }),
);
const USAGE =
  "Use: vulnlake projects list | findings, components, log, vex, import, set or remove NAME | using PACKAGE | deadlines";

export const run: Run = async (settings, [name = "list", target = ""], lifetime) => {
  const action = ACTIONS.get(name);
  const lacksTarget = target === "" && name !== "list" && name !== "deadlines";
  if (lacksTarget || (!action && name !== "vex")) throw new Refusal(USAGE);
  const api = await openApi(settings, lifetime);
  if (!action) {
    const query = {
      format: settings.format === "cyclonedx" ? "cyclonedx" : "openvex",
      at: settings.at,
      version: settings["project-version"],
    };
    sayJson(await api({ path: "/projects/:name/vex", params: { name: target }, query }));
    return 0;
  }
  const { data, lines } = await action({ api, settings, target });
  if (settings.format === "json") sayJson(data);
  else for (const line of lines) say(line);
  return 0;
};
