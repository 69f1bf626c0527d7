import { Refusal } from "../../domain/common/errors.js";
import { groupBy } from "../../domain/common/lists.js";
import { counted, shorten } from "../../domain/common/text.js";
import { upstreamChannel } from "../../domain/nixpkgs/channels.js";
import { explainNoPackages, readExposureList, type ExposureRow } from "../../features/nixpkgs/exposure.js";
import { noteDoubts, openReadContext } from "../terminal/reading.js";
import { table } from "../../domain/common/table.js";
import { say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

const PACKAGES_SHOWN = 2;

type CveRow = Omit<ExposureRow, "kev"> & { kev: boolean | null };
type ExposureList = NonNullable<Awaited<ReturnType<typeof readExposureList>>>;

/** Returns a table row for each of the first attributes and verdicts, with the versions in all their channels. */
function packageRows(packages: CveRow["packages"]): (string | null)[][] {
  const groups = groupBy(packages, ({ attr, verdict, patched }) => `${attr} ${patched === null ? verdict : "patched"}`);
  const rows = [...groups].slice(0, PACKAGES_SHOWN).map(([attributeAndVerdict, members]) => {
    const versions = members.map(({ version, channel }) => `${version}@${upstreamChannel(channel)}`);
    return [...attributeAndVerdict.split(" "), versions.join(" "), members[0]?.fixedIn ?? null];
  });
  if (groups.size > PACKAGES_SHOWN) rows.push([`and ${groups.size - PACKAGES_SHOWN} more`]);
  return rows;
}

function cveLines(cves: CveRow[]): string[] {
  const rows = cves.flatMap(({ cve, severity, kev, packages }) => {
    const firstCells = [cve, kev ? `${severity}, KEV` : severity];
    return packageRows(packages).map((row, at) => [...(at === 0 ? firstCells : ["", ""]), ...row]);
  });
  return rows.length > 0 ? table(["CVE", "severity", "attribute", "verdict", "versions", "fixed in"], rows) : [];
}

function sayList(found: ExposureList): void {
  const { cves, total, attributes, unconfirmed } = found;
  say(...cveLines(cves));
  if (unconfirmed && unconfirmed.total > 0) {
    const shown = `${unconfirmed.cves.length} of ${counted(unconfirmed.total, "unconfirmed CVE")} shown.`;
    say("", unconfirmed.note, ...cveLines(unconfirmed.cves), shown, "");
  }
  for (const { attr, channel, notes } of found.knownVulnerabilities)
    say(`Marked insecure: ${attr} in ${upstreamChannel(channel)}: ${shorten(notes.join(" "), 200)}`);
  say(`${cves.length} of ${counted(total, "CVE")} shown, over ${counted(attributes, "attribute")}. ${found.note}`);
}

export const run: Run = async (settings) => {
  const { attribute, maintainer, channel } = settings;
  if ((attribute ?? maintainer ?? channel) === null) throw new Refusal("Give --attribute, --maintainer or --channel.");
  const context = await openReadContext(settings);
  const request = {
    attribute: attribute ?? undefined,
    maintainer: maintainer ?? undefined,
    channel: channel ?? undefined,
    verdict: settings.verdict ?? "open",
    limit: settings.limit ?? 50,
    offset: 0,
  };
  const found = await readExposureList(context, request);
  if (!found) throw new Refusal(await explainNoPackages(context, request));
  if (settings.format === "json") sayJson(found);
  else sayList(found);
  noteDoubts(context, found.coverage);
  return 0;
};
