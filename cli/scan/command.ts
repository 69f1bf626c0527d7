// The scan command: it gathers the files, has them scanned here or by a server, applies the gate and writes the report.
import { Refusal } from "../../domain/common/errors.js";
import { iso } from "../../domain/common/time.js";
import { markNewFindings } from "../../domain/policy/since.js";
import { applyGate } from "../../domain/policy/gate.js";
import { readVex } from "../../domain/policy/vex/read.js";
import type { FilesScan } from "../../domain/scan/result.js";
import { REPORT_FORMATS, renderReport } from "../../features/scans/reports/render.js";
import type { Run } from "../commands/run.js";
import { VERSION } from "../process/package.js";
import type { Settings } from "../settings/settings.js";
import { clockOf, sinceDate } from "../settings/wiring.js";
import { note, say, sayJson } from "../terminal/terminal.js";
import { gatherFiles } from "./gather.js";
import { readInput } from "./inputs.js";
import { readPolicy } from "./policy.js";
import { limited, type ScanRequest } from "./request.js";

type Scanner = (request: ScanRequest, settings: Settings) => Promise<FilesScan>;

async function scanOnServer(request: ScanRequest, settings: Settings, server: string): Promise<FilesScan> {
  const { scanRemotely } = await import("./remote.js");
  return scanRemotely(server, settings, request);
}

/** Returns the command. `scanHere` does the scans that name no server. */
export function scanCommand(scanHere: Scanner): Run {
  return async (settings, paths) => {
    if (settings.project !== null && settings.at !== null)
      throw new Refusal(
        '--project stores today\'s inventory. For the past, use "vulnlake projects findings NAME --at DATE".',
      );
    if (settings.project === null && settings["project-version"] !== null)
      throw new Refusal("--project-version needs --project.");
    const since = sinceDate(settings, "end");
    if (since !== null && since.slice(0, 10) > (settings.at ?? iso(clockOf(settings)())).slice(0, 10))
      throw new Refusal(`--since ${since.slice(0, 10)} is later than the date of the scan.`);
    const policy = await readPolicy(settings);
    const vexFiles = await Promise.all(
      (settings.vex ?? []).map((path) =>
        readInput(
          path,
          (document) => ({ document, vex: readVex(document) }),
          "Send OpenVEX, CycloneDX or CSAF as JSON.",
        ),
      ),
    );
    const { files, skipped } = await gatherFiles(paths, settings);
    const request = { files, vexFiles };
    const { server, details } = settings;
    const scanWith = (chosen: Settings): Promise<FilesScan> =>
      server === null ? scanHere(request, chosen) : scanOnServer(request, chosen, server);
    const earlier = since === null ? null : await scanWith({ ...settings, at: since, project: null, plan: false });
    const current = await scanWith(settings);
    const scan = earlier ? markNewFindings(current, earlier) : current;
    if (settings.project !== null && !settings["dry-run"]) note(`Stored as the inventory of ${settings.project}.`);
    const now = clockOf(settings)();
    const report = limited(() =>
      applyGate({ ...scan, skipped: skipped.length > 0 ? skipped : undefined }, policy, now),
    );

    const format = REPORT_FORMATS.find((known) => known === settings.format) ?? "table";
    const rendered = limited(() => renderReport(report, format, { now, toolVersion: VERSION, details }));
    if ("json" in rendered) sayJson(rendered.json);
    else for (const line of rendered.lines) say(line);
    if (report.gate.exitCode === 2) note(`vulnlake: could not scan: ${report.gate.reason}.`);
    return report.gate.exitCode;
  };
}
