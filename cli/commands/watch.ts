import { randomBytes } from "node:crypto";
import type { Store } from "../../buckets/store.js";
import { cveId, foldId, usualSpelling } from "../../domain/claims/ids.js";
import { Refusal } from "../../domain/common/errors.js";
import { counted, shorten } from "../../domain/common/text.js";
import { preventsNoMatch } from "../../domain/coverage/doubt.js";
import { embeddedVex, readVex } from "../../domain/policy/vex/read.js";
import { readSbom, withSubject } from "../../domain/sbom/read.js";
import type { Exposure } from "../../domain/scan/exposure.js";
import { rescanned, watchedExposure } from "../../features/notifications/watches/rescan.js";
import { allWatches, watchDocument } from "../../features/notifications/watches/store.js";
import { deleteProject } from "../../features/projects/changes.js";
import { withoutMeter } from "../../features/projects/judge.js";
import { uploadWatch, WATCH_UPLOADER } from "../../features/projects/watches.js";
import { scanSbom } from "../../features/scans/scan.js";
import { openStore } from "../../features/schema.js";
import { advisorySourcesIn, describeCoverage } from "../../features/status/coverage.js";
import { parseSbomDocument } from "../../features/scans/inputs/sbom/document.js";
import { MAX_COMPONENTS, MAX_FILE_BYTES, readFileAs, readInput } from "../scan/inputs.js";
import type { Settings } from "../settings/settings.js";
import { storeSettings } from "../settings/wiring.js";
import { noteDoubts, openReadContext } from "../terminal/reading.js";
import { table } from "../../domain/common/table.js";
import { note, say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";
import { projectId } from "../../features/projects/stored/project.js";
import { type ProjectState, reviseProject } from "../../features/projects/stored/revisions.js";

function refuseOtherProject(state: ProjectState | null): true {
  if (!state || state.project.isWatch) return true;
  throw new Refusal(`"${state.project.name}" is a project with uploads of its own. Give the watch another --name.`);
}

/**
 * Watches an SBOM, or replaces the one with its name. The findings of a new watch are its baseline, and a replacement
 * raises an event for each that the SBOM before it lacked.
 */
async function add(settings: Settings, { bucket }: Store, file: string): Promise<void> {
  const name = settings.name ?? file;
  const { sbom, vex, original } = await readFileAs(file, (bytes) => {
    const document = parseSbomDocument(bytes, MAX_FILE_BYTES);
    const read = withSubject(readSbom(document, MAX_COMPONENTS), settings.subject);
    return { sbom: read, vex: embeddedVex(document), original: { path: file, bytes } };
  });
  for (const path of settings.vex ?? [])
    vex.push(...(await readInput(path, readVex, "Send OpenVEX, CycloneDX or CSAF as JSON.")));
  const context = await openReadContext(settings);
  const scanned = rescanned(context, {
    uid: randomBytes(6).toString("hex"),
    name,
    sbom,
    vex,
    generation: 0,
    known: {},
    lastEvent: 0,
    events: [],
  });
  await uploadWatch(withoutMeter(context, bucket), scanned, { original, admits: refuseOtherProject });
  await watchDocument(bucket, name).update((existing) =>
    existing ? rescanned(context, { ...existing, sbom, vex }) : { ...scanned, lastEvent: 0, events: [] },
  );
  const { components, findings, notChecked } = scanSbom(context, sbom, { vex }).summary;
  if (settings.format === "json") {
    sayJson({ name, components, findings, notChecked });
    return;
  }
  say(
    `Watching ${name}: ${counted(components, "component")}, with ${counted(findings, "finding")} today and ${notChecked} not checked.`,
  );
}

async function list(settings: Settings, { bucket }: Store): Promise<void> {
  const stored = await allWatches(bucket);
  const watches = stored.map(({ name, sbom, generation, events }) => ({
    name,
    components: sbom.components.filter(({ notPackage }) => !notPackage).length,
    generation,
    events,
  }));
  if (settings.format === "json") {
    sayJson(watches);
    return;
  }
  const rows = watches.map(({ name, components, generation, events }) => {
    const last = events.at(-1);
    return [name, components, generation, events.length, last ? `${last.kind} ${last.id}` : null];
  });
  say(
    ...(rows.length > 0
      ? table(["name", "components", "generation", "events", "last event"], rows)
      : ["No SBOM is watched."]),
  );
}

function exposureLines(id: string, watches: (Exposure & { watch: string })[]): string[] {
  const rows = watches.flatMap(({ watch, affected }) =>
    affected.map(({ purl, advisory, fixedIn, lowestClearVersion, vex, exemption }) => {
      const notes = [vex && `VEX: ${vex}`, exemption?.reason].filter(Boolean).join("; ");
      return [watch, purl, advisory, fixedIn, lowestClearVersion ?? "none known", notes];
    }),
  );
  const inDoubt = watches.filter(({ status }) => status === "could_not_tell");
  const doubtLines = inDoubt.map(({ watch, doubts }) => {
    const reasons = doubts.filter(preventsNoMatch).map(({ reason }) => reason);
    return `Could not tell for ${watch}: ${shorten(reasons.join("; "), 300)}.`;
  });
  const affected = watches.filter(({ status }) => status === "affected").length;
  const rest = `${watches.length - affected - inDoubt.length} not affected, and ${inDoubt.length} could not be told`;
  return [
    ...(rows.length > 0 ? table(["SBOM", "component", "advisory", "fixed in", "all clear in", "notes"], rows) : []),
    ...doubtLines,
    `${id} affects ${affected} of ${counted(watches.length, "watched SBOM")}: ${rest}.`,
  ];
}

/** Shows which watched SBOMs an id affects. Like a scan, returns 1 if any is affected, and else 2 if any is unsure. */
async function exposure(settings: Settings, { bucket }: Store, given: string): Promise<number> {
  const id = cveId(given) ?? usualSpelling(given);
  if (cveId(id) === null && (foldId(id).startsWith("CVE") || !/^\S{1,100}-\S{1,100}$/.test(id)))
    throw new Refusal(`"${given}" is not a CVE id or an advisory's id.`);
  const context = await openReadContext(settings);
  const watches = watchedExposure(context, await allWatches(bucket), id);
  if (settings.format === "json") sayJson({ cve: id, packageData: watches !== null, watches });
  else if (!watches) say(`No package data exists for ${id}, so it cannot be told which SBOMs it affects.`);
  else say(...exposureLines(id, watches));
  noteDoubts(context, describeCoverage(context, advisorySourcesIn(context.generation.manifest)));
  if (watches?.some(({ status }) => status === "affected")) return 1;
  return watches?.every(({ status }) => status === "not_affected") ? 0 : 2;
}

async function remove(settings: Settings, { bucket }: Store, name: string): Promise<void> {
  const document = watchDocument(bucket, name);
  if (!(await document.read())) throw new Refusal(`No SBOM is watched as "${name}". See "vulnlake watch list".`);
  await document.update(() => null);
  // What people have added to the watch's project is not the watch's to delete.
  const state = await reviseProject(bucket, projectId(name), (stored) =>
    Promise.resolve(stored ? { ...stored, project: { ...stored.project, isWatch: undefined } } : undefined),
  );
  const isInUse = state && (state.triage.length > 0 || state.uploads.some(({ by }) => by !== WATCH_UPLOADER));
  if (isInUse)
    note(`Its project stays, since it has decisions or other uploads. "vulnlake projects remove" deletes it.`);
  else await deleteProject(bucket, name);
  if (settings.format === "json") sayJson({ removed: name });
  else say(`No longer watching ${name}.`);
}

export const run: Run = async (settings, [action, target]) => {
  const store = await openStore(storeSettings(settings));
  if (action === "exposure" && target !== undefined) return exposure(settings, store, target);
  if (action === "list") await list(settings, store);
  else if (action === "add" && target !== undefined) await add(settings, store, target);
  else if (action === "remove" && target !== undefined) await remove(settings, store, target);
  else throw new Refusal("Use: vulnlake watch add FILE | list | remove FILE | exposure ID");
  return 0;
};
