// What people change about a project, besides uploading to it: its details, its triage, and whether it exists.
import { badRequest, RequestFailed } from "../../domain/common/errors.js";
import { shorten } from "../../domain/common/text.js";
import { iso } from "../../domain/common/time.js";
import { foldId } from "../../domain/claims/ids.js";
import { coverageBy, type Finding } from "../../domain/matching/findings.js";
import { type Decision, entryFor, type TriageEntry } from "../../domain/projects/triage.js";
import type { ScannedComponent } from "../../domain/scan/result.js";
import { labelOf } from "../../domain/scan/rows.js";
import { noSuchProject } from "../access/guard.js";
import { watchDocument } from "../notifications/watches/store.js";
import { forgetInAlerts } from "./alerts.js";
import { type ProjectContext, rejudge, scanInForce, settle } from "./judge.js";
import { decodeInventory, encodeInventory } from "./stored/inventory-file.js";
import { encodeHashes } from "./stored/keys.js";
import { type InForce, type Project, projectId, PROJECTS, withDetails } from "./stored/project.js";
import { announceChange, folderOf, type ProjectState, reviseProject } from "./stored/revisions.js";

export async function changeExisting(
  { bucket }: ProjectContext,
  name: string,
  change: (state: ProjectState) => Promise<ProjectState | undefined>,
) {
  const state = await reviseProject(bucket, projectId(name), async (stored) => (stored ? change(stored) : undefined));
  if (!state) throw noSuchProject();
  return state;
}

export interface Details extends Partial<Pick<Project, "tags" | "owner">> {
  /** All the versions that stay in force beside the newest upload. */
  keep?: string[];
}

/** Returns the entry that puts the newest upload of a version in force. */
async function inForceEntry(
  { bucket }: ProjectContext,
  { project, uploads }: ProjectState,
  version: string,
): Promise<InForce> {
  const upload = uploads.findLast((one) => one.version === version);
  if (!upload) throw badRequest(`The project has no version "${shorten(version, 60)}"`);
  const { hashes } = encodeInventory(decodeInventory(await folderOf(bucket, project).read(upload.inventory)));
  return { upload, keys: encodeHashes(hashes), blindSpots: upload.blindSpots };
}

export function setDetails(context: ProjectContext, name: string, { keep, ...about }: Details): Promise<ProjectState> {
  return changeExisting(context, name, async (state) => {
    const time = iso(context.now);
    const project = withDetails(state.project, about, time);
    if (!keep) return { ...state, project };
    const ended = project.kept.map((one) =>
      one.until === null && !keep.includes(one.version) ? { ...one, until: time } : one,
    );
    const begun = keep.filter((version) => !ended.some((one) => one.version === version && one.until === null));
    const newest = project.inForce.slice(0, 1);
    const others = keep.filter((version) => version !== newest[0]?.upload.version);
    project.inForce = [
      ...newest,
      ...(await Promise.all(others.map((version) => inForceEntry(context, state, version)))),
    ];
    project.kept = [...ended, ...begun.map((version) => ({ version, from: time, until: null }))];
    return rejudge(context, { ...state, project });
  });
}

/** Names findings by any id of their flaw, and optionally by their package: its name, `name@version` or its purl. */
export interface FindingSelector {
  id: string;
  package?: string;
}

function selects({ id, package: named }: FindingSelector, component: ScannedComponent, finding: Finding): boolean {
  const isPackage = named === undefined || [component.name, component.purl, labelOf(component)].includes(named);
  // One CVE of a notice is not the whole finding, so a decision about it must name the notice.
  return isPackage && coverageBy(new Set([foldId(id)]), finding) === "all";
}

/** Leaves out the entries that repeat another's package and flaw, as the copies of a package give. */
export function withoutRepeats(entries: TriageEntry[]): TriageEntry[] {
  return [
    ...new Map(entries.map((one) => [`${one.package} ${one.packageVersion ?? ""} ${one.flaw.id}`, one])).values(),
  ];
}

/** Records one decision about some findings, and returns the new entries. If any selector finds none, nothing changes. */
export async function decide(
  context: ProjectContext,
  name: string,
  by: string,
  selectors: readonly FindingSelector[],
  decision: Decision,
) {
  let entries: TriageEntry[] = [];
  await changeExisting(context, name, async (state) => {
    const scanned = await scanInForce(context, state.project);
    const all = scanned
      .flatMap(({ scan }) => scan.components)
      .flatMap((component) => component.findings.map((finding) => ({ component, finding })));
    const byId = new Map<string, typeof all>();
    for (const one of all)
      for (const id of new Set([...one.finding.advisories, ...one.finding.aliases, ...one.finding.cves].map(foldId)))
        byId.set(id, [...(byId.get(id) ?? []), one]);
    const chosen = selectors.flatMap((selector) => {
      const found = (byId.get(foldId(selector.id)) ?? []).filter(({ component, finding }) =>
        selects(selector, component, finding),
      );
      if (found.length > 0) return found;
      const where = selector.package === undefined ? "" : ` in ${shorten(selector.package, 100)}`;
      throw new RequestFailed("not_found", `The project has no finding ${shorten(selector.id, 60)}${where}`, {
        code: "FINDING_NOT_FOUND",
      });
    });
    entries = withoutRepeats(
      chosen.map(({ component, finding }) => entryFor(decision, component, finding, by, iso(context.now))),
    );
    return settle(context, { ...state, triage: [...state.triage, ...entries] }, scanned);
  });
  return entries;
}

/** Deletes a project with all its files, its watch, and its place in alerts. Returns false if there was none. */
export async function deleteProject(bucket: ProjectContext["bucket"], name: string): Promise<boolean> {
  const document = PROJECTS.document(bucket, projectId(name));
  const project = await document.read();
  if (!project) return false;
  // The watch goes first, or it would become a project again.
  await watchDocument(bucket, name).update((watch) => (watch ? null : undefined));
  await document.update(() => null);
  await announceChange(bucket, projectId(name));
  await folderOf(bucket, project).removeAll();
  await forgetInAlerts(bucket, name);
  return true;
}
