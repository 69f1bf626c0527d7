// The entry point of client.mjs: one file that a server offers, and that scans against that server on bare Node.js.
import { Refusal } from "../domain/common/errors.js";
import { SCAN_HELP } from "./help/scan.js";
import { runProgram } from "./program.js";
import { scanCommand } from "./scan/command.js";
import { GROUPS } from "./settings/settings.js";

const run = scanCommand(() => {
  throw new Refusal("This client has no store of its own. Give --server URL, or set VULNLAKE_SERVER.");
});
const { format, now } = GROUPS.Store;
const { offline } = GROUPS.Ingest;
const { owner, tag } = GROUPS.Projects;
const flags = { ...GROUPS.Scan, owner, tag, "dry-run": GROUPS.Notifications["dry-run"], format, now, offline };

await runProgram([{ ...SCAN_HELP, alsoTakes: [], load: () => Promise.resolve({ run }) }], { Scan: flags });
