import { NotLoaded } from "../../domain/common/errors.js";
import { applyGate } from "../../domain/policy/gate.js";
import { embeddedVex, readVex } from "../../domain/policy/vex/read.js";
import { hasNamedSubject, readSbom, withSubject } from "../../domain/sbom/read.js";
import type { SbomScan } from "../../domain/scan/result.js";
import { toCycloneDx } from "../../features/scans/reports/cyclonedx.js";
import { toSarif } from "../../features/scans/reports/sarif.js";
import { datasetsToScan, scanSbom } from "../../features/scans/scan.js";
import { openStore } from "../../features/schema.js";
import { Generation } from "../../warehouse/generations/generation.js";
import { VERSION } from "../process/package.js";
import { MAX_COMPONENTS, readInput } from "../scan/inputs.js";
import { readPolicy } from "../scan/policy.js";
import { reportLines } from "../scan/table.js";
import type { Settings } from "../settings/settings.js";
import { clockOf, storeSettings } from "../settings/wiring.js";
import { describeEmptyStore } from "../terminal/empty-store.js";
import { note, say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";
import { SCAN_LIMITS, withWorkLimits } from "../../domain/common/work.js";

const limited = <T>(work: () => T): T => withWorkLimits(SCAN_LIMITS, () => false, work);

/** Reads an SBOM and its VEX files, and scans them against --server, or else against the local store. */
async function scan(file: string, settings: Settings): Promise<SbomScan> {
  const { server, at, plan, subject } = settings;
  const input = await readInput(file, (document) => ({
    document,
    sbom: readSbom(document, MAX_COMPONENTS),
    vex: embeddedVex(document),
  }));
  const vexFiles = await Promise.all(
    (settings.vex ?? []).map((path) =>
      readInput(path, (document) => ({ document, vex: readVex(document) }), "Send OpenVEX or CycloneDX as JSON."),
    ),
  );
  if (subject !== null && hasNamedSubject(input.sbom))
    note("Note: --subject is not used, since the SBOM names its own.");
  if (server !== null) {
    const { scanRemotely } = await import("../scan/remote.js");
    return scanRemotely(
      server,
      settings,
      input.document,
      vexFiles.flatMap(({ document }) => document),
    );
  }
  const store = await openStore(storeSettings(settings));
  const generation = await Generation.latest(store, datasetsToScan({ at: at ?? undefined }));
  if (generation.number === 0) throw new NotLoaded(describeEmptyStore(store.bucket.location, settings));
  const vex = [input, ...vexFiles].flatMap((one) => one.vex);
  const options = { vex, at: at ?? undefined, plan: plan || undefined };
  return limited(() => scanSbom({ generation, now: clockOf(settings)() }, withSubject(input.sbom, subject), options));
}

export const run: Run = async (settings, [file = "-"]) => {
  const policy = await readPolicy(settings);
  const scanned = await scan(file, settings);
  const report = limited(() => applyGate(scanned, policy, clockOf(settings)()));
  const { format } = settings;
  if (format === "table") for (const line of reportLines(report)) say(line);
  else if (format === "sarif") sayJson(limited(() => toSarif(report, file, VERSION)));
  else if (format === "cyclonedx") sayJson(toCycloneDx(report, clockOf(settings)(), VERSION));
  else sayJson(report);
  if (report.gate.exitCode === 2) note(`vulnlake: could not scan: ${report.gate.reason}.`);
  return report.gate.exitCode;
};
