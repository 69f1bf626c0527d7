#!/usr/bin/env node
import { type CommandEntry, runProgram, SCAN_USAGE } from "./program.js";
import { GROUPS } from "./settings/settings.js";

// Each command is imported only when it runs, because Temporal, DuckDB and Koa together take most of a second to load.
const COMMANDS: CommandEntry[] = [
  [
    "up",
    "run everything here: Temporal with its UI, a worker, the Schedules and the API",
    () => import("./commands/up.js"),
  ],
  [
    "ingest [sources...]",
    "read the sources once and publish them as one generation",
    () => import("./commands/ingest.js"),
  ],
  [
    "backfill [source]",
    "load the past from the upstreams' own archives: cvelist, osv, kev or epss",
    () => import("./commands/backfill.js"),
  ],
  ["serve", "run the API alone", () => import("./commands/serve.js")],
  ["worker", "run a worker alone, against --temporal", () => import("./commands/worker.js")],
  [...SCAN_USAGE, () => import("./commands/scan.js")],
  [
    "projects [action] [target]",
    "list; findings, components, log, vex, import, set or remove NAME; using PACKAGE; deadlines",
    () => import("./commands/projects.js"),
  ],
  [
    "exposure <id>",
    "show which projects a CVE or an advisory affects; exits as scan does",
    () => import("./commands/exposure.js"),
  ],
  [
    "triage <project> <ids...>",
    "record a --state, an --assignee or a --comment for findings",
    () => import("./commands/triage.js"),
  ],
  ["token <action> [name]", "add NAME --role ROLE, list or remove NAME", () => import("./commands/token.js")],
  ["show <id>", "show a CVE's dossier, or an advisory", () => import("./commands/show.js")],
  ["search <text...>", "search CVEs, advisories and Nixpkgs issues", () => import("./commands/search.js")],
  ["cves", "list the CVEs of a Nixpkgs --attribute, --maintainer or --channel", () => import("./commands/cves.js")],
  ["digest", "send the digests that are due now; --dry-run shows them", () => import("./commands/digest.js")],
  ["webhook <action> [target]", "add URL, list, remove ID or test ID", () => import("./commands/webhook.js")],
  [
    "watch <action> [target]",
    "add FILE, list, remove FILE or exposure ID, for watched SBOMs",
    () => import("./commands/watch.js"),
  ],
  ["mcp", "serve agents over MCP on standard input and output", () => import("./commands/mcp.js")],
  ["status", "show each source's state and the age of its data", () => import("./commands/status.js")],
  [
    "sql [query]",
    "query the warehouse; - reads standard input, and no query lists the views",
    () => import("./commands/sql.js"),
  ],
  ["warehouse <file>", "write the warehouse as one DuckDB file", () => import("./commands/warehouse.js")],
  ["verify", "check every stored file and record against its hash", () => import("./commands/verify.js")],
  ["rebuild", "derive everything again from the observations", () => import("./commands/rebuild.js")],
  [
    "mirror <dir> [sources...]",
    "download the upstreams into a mirror, or bring one up to date",
    () => import("./commands/mirror.js"),
  ],
  [
    "export <file>",
    "write the newest generation as one file; --since leaves out what an earlier one had",
    () => import("./commands/export.js"),
  ],
  ["import <file>", "publish an export in this store", () => import("./commands/import.js")],
  [
    "backup <dir>",
    "copy the store, its private state and the link secret, or bring a copy up to date",
    async () => ({ run: (await import("./commands/backup.js")).backup }),
  ],
  [
    "restore <dir>",
    "fill an empty store from a back-up",
    async () => ({ run: (await import("./commands/backup.js")).restore }),
  ],
];

// This must be set before the AWS SDK loads. The warning does not apply: the SDK's pinned version runs on this Node.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

await runProgram(COMMANDS, GROUPS);
