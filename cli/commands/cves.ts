import { Refusal } from "../../domain/common/errors.js";
import { groupBy } from "../../domain/common/lists.js";
import { counted, shorten } from "../../domain/common/text.js";
import { upstreamChannel } from "../../domain/nixpkgs/channels.js";
import { exposureList, type ExposureRow } from "../../features/nixpkgs/exposure.js";
import { channelFiles } from "../../features/nixpkgs/mapping/attributes.js";
import { noteDoubts, openReadContext } from "../terminal/reading.js";
import { say, sayJson, table } from "../terminal/terminal.js";
import type { Run } from "./run.js";

const PACKAGES_SHOWN = 2;

function cveLines(cves: (Omit<ExposureRow, "kev"> & { kev: boolean | null })[]): string[] {
  const rows = cves.flatMap(({ cve, severity, kev, packages }) => {
    const groups = [
      ...groupBy(packages, ({ attr, verdict, patched }) => `${attr} ${patched === null ? verdict : "patched"}`),
    ];
    const lines = groups
      .slice(0, PACKAGES_SHOWN)
      .map(([label, some]) => [
        ...label.split(" "),
        some.map((row) => `${row.version}@${upstreamChannel(row.channel)}`).join(" "),
        some[0]?.fixedIn ?? null,
      ]);
    if (groups.length > PACKAGES_SHOWN) lines.push([`and ${groups.length - PACKAGES_SHOWN} more`]);
    return lines.map((line, at) => [...(at === 0 ? [cve, `${severity}${kev ? ", KEV" : ""}`] : ["", ""]), ...line]);
  });
  return rows.length > 0 ? table(["CVE", "severity", "attribute", "verdict", "versions", "fixed in"], rows) : [];
}

export const run: Run = async (settings) => {
  const [attribute, maintainer, channel] = [
    settings.attribute ?? undefined,
    settings.maintainer ?? undefined,
    settings.channel ?? undefined,
  ];
  if ((attribute ?? maintainer ?? channel) === undefined)
    throw new Refusal("Give --attribute, --maintainer or --channel.");
  const context = await openReadContext(settings);
  const found = await exposureList(context, {
    attribute,
    maintainer,
    channel,
    verdict: settings.verdict ?? "open",
    limit: settings.limit ?? 50,
    offset: 0,
  });
  if (!found)
    throw new Refusal(
      `No stored channel has a package that fits. The channels are ${channelFiles(context.generation.manifest)
        .map(({ label }) => label)
        .join(", ")}.`,
    );
  if (settings.format === "json") sayJson(found);
  else {
    const { unconfirmed } = found;
    say(...cveLines(found.cves));
    if (unconfirmed && unconfirmed.total > 0)
      say(
        "",
        unconfirmed.note,
        ...cveLines(unconfirmed.cves),
        `${unconfirmed.cves.length} of ${counted(unconfirmed.total, "unconfirmed CVE")} shown.`,
        "",
      );
    for (const { attr, channel: where, notes } of found.knownVulnerabilities)
      say(`Marked insecure: ${attr} in ${upstreamChannel(where)}: ${shorten(notes.join(" "), 200)}`);
    say(
      `${found.cves.length} of ${counted(found.total, "CVE")} shown, over ${counted(found.attributes, "attribute")}. ${found.note}`,
    );
  }
  noteDoubts(context, found.coverage);
  return 0;
};
