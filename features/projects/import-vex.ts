// Records the statements of a VEX document as a project's decisions.
import { iso, latest } from "../../domain/common/time.js";
import { type Finding, idsOfFinding } from "../../domain/matching/findings.js";
import type { UnappliedStatement } from "../../domain/policy/vex/apply.js";
import type { VexStatement } from "../../domain/policy/vex/statement.js";
import {
  type Decision,
  decisionOfVex,
  entryFor,
  isSameFlaw,
  packageIdentity,
  type TriageEntry,
  triageMarker,
} from "../../domain/projects/triage.js";
import type { ScannedComponent } from "../../domain/scan/result.js";
import { scanInputs } from "../scans/scan.js";
import { changeExisting, withoutRepeats } from "./changes.js";
import { type ProjectContext, rejudge } from "./judge.js";
import { decodeInventory } from "./stored/inventory-file.js";
import { folderOf, type ProjectState } from "./stored/revisions.js";

interface Import {
  entries: TriageEntry[];
  unapplied: UnappliedStatement[];
}

/** Returns the time of the newest statement about each id. An undated statement has the empty string. */
function statementTimes(vex: readonly VexStatement[]): Map<string, string> {
  const times = new Map<string, string>();
  for (const { ids, time } of vex) for (const id of ids) times.set(id, latest([times.get(id), time]) ?? "");
  return times;
}

/** Returns when a finding was last decided or reopened, or null if it never was. */
function lastSettledAt({ findings }: ProjectState, component: ScannedComponent, finding: Finding): string | null {
  const { at, reopened } = finding.triage ?? {};
  if (at === undefined || reopened === undefined) return at ?? null;
  const tracked = findings.findLast((one) => one.package === packageIdentity(component) && isSameFlaw(one, finding));
  const reopenedAt = tracked?.standings.findLast(({ state }, index, all) => state !== all[index - 1]?.state)?.since;
  return latest([at, reopenedAt]);
}

function changesNothing({ state, until }: Decision, { triage }: Finding): boolean {
  if (state === "affected" && triage?.state === "accepted") return true;
  return state === triage?.state && until?.slice(0, 10) === triage?.until?.slice(0, 10);
}

/** Turns the statements that apply to a project's findings into decisions, unless a newer decision stands. */
export async function importVex(context: ProjectContext, name: string, by: string, vex: readonly VexStatement[]) {
  const time = iso(context.now);
  const statedAt = statementTimes(vex);
  let outcome: Import = { entries: [], unapplied: [] };

  /** `decided` is the finding with the project's triage, and `stated` the same with the document's statement. */
  const importOne = (state: ProjectState, component: ScannedComponent, stated: Finding, decided: Finding): void => {
    const decision = stated.vex && decisionOfVex(stated.vex);
    if (!stated.vex || !decision || changesNothing(decision, decided)) return;
    const settledAt = lastSettledAt(state, component, decided);
    const writtenAt = latest(idsOfFinding(stated).map((id) => statedAt.get(id)));
    // An undated statement counts as new, except against a reopening, which it may well be older than.
    const isOlder = writtenAt === null ? decided.triage?.reopened !== undefined : writtenAt < (settledAt ?? "");
    if (settledAt === null || !isOlder) {
      outcome.entries.push(entryFor(decision, component, stated, by, time));
      return;
    }
    const reason = `it is older than the ${decided.triage?.reopened ? "reopening" : "decision"} of ${settledAt.slice(0, 10)}`;
    const about = { vulnerability: stated.id, status: stated.vex.status, finding: stated.id, purl: component.purl };
    outcome.unapplied.push({ ...about, reasonKind: "superseded", reason });
  };

  await changeExisting(context, name, async (state) => {
    const { project, triage } = state;
    const mark = triageMarker(triage, time);
    outcome = { entries: [], unapplied: [] };
    for (const { upload } of project.inForce) {
      const inputs = decodeInventory(await folderOf(context.bucket, project).read(upload.inventory));
      const scan = context.metered(() => scanInputs(context, { ...inputs, vex: [] }, { vex, omitDev: inputs.omitDev }));
      outcome.unapplied.push(...(scan.unappliedVex ?? []));
      for (const component of scan.components) {
        const decided = mark(component);
        component.findings.forEach((finding, index) => importOne(state, component, finding, decided[index] ?? finding));
      }
    }
    outcome.entries = withoutRepeats(outcome.entries);
    if (outcome.entries.length === 0) return undefined;
    return rejudge(context, { ...state, triage: [...triage, ...outcome.entries] });
  });
  return outcome;
}
