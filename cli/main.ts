#!/usr/bin/env node
import { Command, Option } from "commander";
import { namesItsCause } from "../buckets/storage/bucket.js";
import { codeOf, messageOf, Refusal } from "../domain/common/errors.js";
import type { Run } from "./commands/run.js";
import { Lifetime } from "./process/lifetime.js";
import { VERSION } from "./process/package.js";
import { GROUPS, resolveSettings } from "./settings/settings.js";
import { note } from "./terminal/terminal.js";

// Each command loads only what it uses: Temporal, DuckDB and Koa together take most of a second.
const COMMANDS: [usage: string, does: string, load: () => Promise<{ run: Run }>][] = [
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

// Set before the AWS SDK loads. Its version is pinned to one that runs on this Node.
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

const FORMAT_OWNERS: Record<string, string | undefined> = {
  sarif: "scan",
  cyclonedx: "scan",
  csv: "sql",
  parquet: "sql",
};
const REPEATABLE = ["vex", "fail-on"];
const flags = new Map<string, string>();
for (const [heading, group] of Object.entries(GROUPS)) {
  for (const [name, { takes, help }] of Object.entries<{ takes: string | null; help: string }>(group)) {
    program.addOption(new Option(takes === null ? `--${name}` : `--${name} <${takes}>`, help).helpGroup(`${heading}:`));
    program.on(`option:${name}`, (text?: string) => {
      const earlier = REPEATABLE.includes(name) && flags.has(name) ? `${flags.get(name) ?? ""},` : "";
      flags.set(name, earlier + (text ?? "1"));
    });
  }
}

for (const [usage, does, load] of COMMANDS) {
  const command = program.command(usage).description(does);
  command.action(async () => {
    const lifetime = new Lifetime();
    let code = 2;
    try {
      const settings = resolveSettings(flags, process.env, note);
      const scanning = command.name() === "scan" || (command.name() === "watch" && command.args[0] === "exposure");
      const owner = FORMAT_OWNERS[settings.format];
      if (owner !== undefined && owner !== command.name())
        throw new Refusal(`--format ${settings.format} is only for "vulnlake ${owner}".`);
      const ownFile = ["overrides", "dependency-graph"].find((name) => flags.has(name));
      if (ownFile && !["ingest", "up", "worker"].includes(command.name()))
        throw new Refusal(`--${ownFile} is read into the store: use "vulnlake ingest operator --${ownFile} FILE".`);
      if (flags.has("processes") && command.name() !== "serve")
        throw new Refusal('--processes is only for "vulnlake serve".');
      // For a scan, 1 means findings.
      if (!scanning) code = 1;
      code = await (await load()).run(settings, command.args, lifetime);
    } catch (error) {
      if (!lifetime.ending) console.error(namesItsCause(error) ? `vulnlake: ${messageOf(error)}` : error);
    }
    await lifetime.end(code);
  });
}

await program.parseAsync();
