#!/usr/bin/env node
import { Command, Option } from "commander";
import { namesItsCause } from "../buckets/storage/bucket.js";
import { codeOf, messageOf, Refusal } from "../domain/common/errors.js";
import type { Run } from "./commands/run.js";
import { Lifetime } from "./process/lifetime.js";
import { VERSION } from "./process/package.js";
import { GROUPS, resolveSettings, type Settings } from "./settings/settings.js";
import { note } from "./terminal/terminal.js";

type LoadCommand = () => Promise<{ run: Run }>;

// Each command is imported only when it runs, because Temporal, DuckDB and Koa together take most of a second to load.
const COMMANDS: [usage: string, description: string, load: LoadCommand][] = [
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
  ["serve", "run the API alone", () => import("./commands/serve.js")],
  ["worker", "run a worker alone, against --temporal", () => import("./commands/worker.js")],
  [
    "scan <file>",
    "scan an SBOM; exits 0 when it passes, 1 on findings, 2 when it could not scan",
    () => import("./commands/scan.js"),
  ],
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
// A reader such as `head` may leave early, which must not change the exit code.
process.stdout.on("error", (error) => {
  if (codeOf(error) !== "EPIPE") process.exit(2);
});

const program = new Command("vulnlake")
  .description("Self-hosted vulnerability intelligence.")
  .version(VERSION)
  .configureHelp({ showGlobalOptions: true })
  .addHelpText("afterAll", "\nEvery flag is also a variable: --base-url is VULNLAKE_BASE_URL.")
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));

/** The formats that only one command writes, each with that command. */
const FORMAT_OWNERS: Record<string, string | undefined> = {
  sarif: "scan",
  cyclonedx: "scan",
  csv: "sql",
  parquet: "sql",
};
const REPEATABLE = ["vex", "fail-on"];

/** The flags on the command line, by name. A switch has the value "1", and a repeated flag's values are joined. */
const flags = new Map<string, string>();

function recordFlag(name: string, text = "1"): void {
  const earlier = REPEATABLE.includes(name) ? flags.get(name) : undefined;
  flags.set(name, earlier === undefined ? text : `${earlier},${text}`);
}

/** Refuses a format or a flag that belongs to another command, and would otherwise be ignored in silence. */
function refuseMisplacedSettings(command: string, { format }: Settings): void {
  const owner = FORMAT_OWNERS[format];
  if (owner !== undefined && owner !== command)
    throw new Refusal(`--format ${format} is only for "vulnlake ${owner}".`);
  const readOperatorFile = ["overrides", "dependency-graph"].find((name) => flags.has(name));
  if (readOperatorFile && !["ingest", "up", "worker"].includes(command))
    throw new Refusal(
      `--${readOperatorFile} is read into the store: use "vulnlake ingest operator --${readOperatorFile} FILE".`,
    );
  if (flags.has("processes") && command !== "serve") throw new Refusal('--processes is only for "vulnlake serve".');
}

/** Returns the exit code for a command that throws. A scan gives 2, because for a scan 1 means findings. */
function failureCode(command: Command): number {
  const isScan = command.name() === "scan" || (command.name() === "watch" && command.args[0] === "exposure");
  return isScan ? 2 : 1;
}

/** Runs a command, stops whatever it started, and exits. Bad settings give the exit code 2. */
async function runCommand(command: Command, load: LoadCommand): Promise<void> {
  const lifetime = new Lifetime();
  let exitCode = 2;
  try {
    const settings = resolveSettings(flags, process.env, note);
    refuseMisplacedSettings(command.name(), settings);
    exitCode = failureCode(command);
    const { run } = await load();
    exitCode = await run(settings, command.args, lifetime);
  } catch (error) {
    if (!lifetime.ending) console.error(namesItsCause(error) ? `vulnlake: ${messageOf(error)}` : error);
  }
  await lifetime.end(exitCode);
}

for (const [heading, group] of Object.entries(GROUPS)) {
  for (const [name, { takes, help }] of Object.entries<{ takes: string | null; help: string }>(group)) {
    const usage = takes === null ? `--${name}` : `--${name} <${takes}>`;
    program.addOption(new Option(usage, help).helpGroup(`${heading}:`));
    program.on(`option:${name}`, (text?: string) => recordFlag(name, text));
  }
}

for (const [usage, description, load] of COMMANDS) {
  const command = program.command(usage).description(description);
  command.action(() => runCommand(command, load));
}

await program.parseAsync();
