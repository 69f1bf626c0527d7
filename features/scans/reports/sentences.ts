// The sentences about a scan as a whole, which the table and the Markdown report share.
import { groupBy } from "../../../domain/common/lists.js";
import { counted, shorten } from "../../../domain/common/text.js";
import { describeDuration, HOUR } from "../../../domain/common/time.js";
import { preventsNoMatch } from "../../../domain/coverage/doubt.js";
import { labelOf } from "../../../domain/scan/rows.js";
import { firstFew } from "./packages.js";
import type { Report } from "./report.js";

const NAMES_SHOWN = 3;
const REASONS_SHOWN = 15;
/** Indexed by the gate's exit code. */
const OUTCOMES = ["Passed", "Failed", "Could not scan"];

/** Returns a line for each of the commonest reasons, with the names that it is given for. */
function byReason(entries: readonly { reason?: string; name: string }[]): string[] {
  const groups = [...groupBy(entries, ({ reason }) => reason ?? "")].sort(([, a], [, b]) => b.length - a.length);
  const lines = groups.slice(0, REASONS_SHOWN).map(([reason, members]) => {
    return `${reason}: ${firstFew([...new Set(members.map(({ name }) => name))], NAMES_SHOWN)}`;
  });
  const more = groups.length - REASONS_SHOWN;
  return more > 0 ? [...lines, `and ${counted(more, "more reason")}; --format json lists all`] : lines;
}

export function unreadFiles({ files }: Report): string[] {
  const unread = files.filter(({ status }) => status !== "read");
  // A broken file decides the exit code, so it must not be among those that are left out.
  const broken = unread.filter(({ reasonKind }) => reasonKind === "unreadable_file");
  const others = unread.filter(({ reasonKind }) => reasonKind !== "unreadable_file");
  const groups = [...groupBy([...broken, ...others], ({ reason }) => reason ?? "")];
  const lines = groups.slice(0, REASONS_SHOWN).map(([reason, some]) => {
    const paths = some.map(({ path }) => path);
    return `${firstFew(paths, NAMES_SHOWN)}: ${reason}`;
  });
  const more = groups.length - REASONS_SHOWN;
  return more > 0 ? [...lines, `and ${counted(more, "more reason")}; --format json lists all`] : lines;
}

export function uncheckedPackages({ components, doubts, files }: Report): string[] {
  const unchecked = components.filter(({ reason }) => reason !== undefined);
  const aboutFiles = new Set(files.map(({ path, reason }) => `${path}: ${reason ?? ""}`));
  const said = new Set([...aboutFiles, ...unchecked.map(({ reason }) => reason)]);
  const onScan = doubts.filter((doubt) => preventsNoMatch(doubt) && !said.has(doubt.reason));
  const entries = unchecked.map((component) => {
    const reason = component.undecided ? "some CVEs that name it could not be decided" : component.reason;
    return {
      reason: component.reasonKind === "undecided" ? reason : component.reason,
      name: shorten(labelOf(component), 50),
    };
  });
  return [...byReason(entries), ...onScan.map(({ reason }) => reason)];
}

export function unappliedStatements({ unappliedVex = [] }: Report): string[] {
  const lines = unappliedVex.slice(0, REASONS_SHOWN).map(({ vulnerability, reason, reasonKind }) => {
    return `${vulnerability}: ${reason}${reasonKind === "no_subject" ? " with --subject" : ""}`;
  });
  const more = unappliedVex.length - REASONS_SHOWN;
  return more > 0 ? [...lines, `and ${more} more; --format json lists all`] : lines;
}

const ADVISORIES_BY_BASIS = {
  observed: "the advisories as they were stored then",
  upstream_history: "the advisories as their own repositories had them then",
  published_dates: "today's advisories and their publication dates",
};

export function dataSentences({ coverage, doubts, sample, date, basis, epssDate, since }: Report): string[] {
  const { kev, epss, cve_list_v5: cveList, nvd, pkgset } = coverage.sources;
  const forProducts = Object.entries({ "CVE List": cveList, NVD: nvd, Nixpkgs: pkgset }).filter(([, used]) => used);
  const used = [...Object.entries(coverage.ecosystems), ...forProducts, ...Object.entries({ KEV: kev, EPSS: epss })];
  const ages = used.map(([name, condition]) => {
    if (condition?.state === "ok" && condition.ageHours === null) return `${name} of unknown age`;
    if (condition?.ageHours === null || condition === undefined) return `${name} not loaded`;
    const age = condition.ageHours < 2 ? "fresh" : `${describeDuration(condition.ageHours * HOUR)} old`;
    return condition.state === "ok" ? `${name} ${age}` : `${name} ${age} (${condition.state})`;
  });
  const lines = [`Data: ${ages.join(", ")}.`];
  if (date && basis)
    lines.push(`As of ${date}, from ${ADVISORIES_BY_BASIS[basis]}.${epssDate ? ` EPSS is that of ${epssDate}.` : ""}`);
  if (since?.basis)
    lines.push(
      `${counted(since.newFindings, "finding")} new since ${since.date ?? ""}, going by ${ADVISORIES_BY_BASIS[since.basis]}.`,
    );
  for (const { kind, reason } of doubts) if (kind === "partial_coverage") lines.push(`Note: ${reason}.`);
  if (coverage.quarantined > 0)
    lines.push(`${counted(coverage.quarantined, "advisory record")} could not be read; see "vulnlake status".`);
  if (sample) lines.push("THIS IS THE BUNDLED SAMPLE, with a few dozen advisories. Do not act on this scan.");
  return lines;
}

function filesSentence({ files, skipped = [] }: Report): string[] {
  if (files.length < 2 && skipped.length === 0) return [];
  const counts = [...groupBy(files, ({ status }) => status)].map(([status, some]) => {
    return `${some.length} ${status.replace("_", " ")}`;
  });
  const paths = skipped.map(({ path }) => path);
  const left = skipped.length > 0 ? ` Skipped: ${firstFew(paths, NAMES_SHOWN)}.` : "";
  return [`${counted(files.length, "file")}${counts.length > 0 ? ": " : ""}${counts.join(", ")}.${left}`];
}

export function summarySentences(report: Report): string[] {
  const { components, affected, noMatch, notChecked, distinctFindings, notPackages, omitted } = report.summary;
  const others = notPackages === 1 ? " 1 more entry is no package." : ` ${notPackages} more entries are no packages.`;
  const [withFindings, without, unchecked] = [affected, noMatch, notChecked].map((count) =>
    count.toLocaleString("en-US"),
  );
  const statuses = `${withFindings} affected by ${counted(distinctFindings, "finding")}, ${without} with no match, ${unchecked} not checked`;
  const left = omitted ? ` ${omitted} for development left out.` : "";
  return [
    ...filesSentence(report),
    `${counted(components, "component")}: ${statuses}.${notPackages > 0 ? others : ""}${left}`,
  ];
}

export function outcomeSentence({ gate }: Report): string {
  return `${OUTCOMES[gate.exitCode] ?? ""}: ${gate.reason}.`;
}
