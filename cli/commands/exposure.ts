import type { exposureFor } from "../../api/routes/projects/portfolio.js";
import { table } from "../../domain/common/table.js";
import { counted, shorten } from "../../domain/common/text.js";
import { labelOf } from "../../domain/scan/rows.js";
import { readPasted } from "../../domain/search/pasted.js";
import { openApi } from "../server/api-client.js";
import { note, say, sayJson } from "../terminal/terminal.js";
import { EVERY_ROW } from "./projects.js";
import type { Run } from "./run.js";
import { Refusal } from "../../domain/common/errors.js";
import { iso } from "../../domain/common/time.js";
import type { Settings } from "../settings/settings.js";
import { clockOf } from "../settings/wiring.js";

type Exposure = Awaited<ReturnType<typeof exposureFor>>;

function exposureLines({ id, projects, summary }: Exposure): string[] {
  const rows = projects.flatMap(({ name, owner, components }) =>
    components.map((one) => [
      name,
      one.projectVersion,
      owner,
      labelOf(one),
      one.lowestClearVersion ?? one.fixedIn ?? "no fix known",
      one.state,
    ]),
  );
  const inDoubt = projects.filter(({ status }) => status === "unknown");
  const { affected, unknown, not_affected: clear } = summary;
  return [
    ...(rows.length > 0 ? table(["project", "version", "owner", "package", "upgrade to", "state"], rows) : []),
    ...inDoubt.map(
      ({ name, doubts }) =>
        `Could not tell for ${name}: ${shorten(doubts.map(({ reason }) => reason).join("; "), 300)}.`,
    ),
    `${id} affects ${affected} of ${counted(affected + unknown + clear, "project")}: ${clear} not affected, and ${unknown} could not be told.`,
  ];
}

function refuseOldData({ coverage }: Exposure, settings: Settings): void {
  if (settings["max-age"] === null) return;
  const oldestAllowed = iso(clockOf(settings)() - settings["max-age"]);
  const [name] =
    Object.entries(coverage.ecosystems).find(([, { dataAsOf }]) => dataAsOf && dataAsOf < oldestAllowed) ?? [];
  if (name !== undefined) throw new Refusal(`The ${name} data is older than --max-age.`);
}

/** Like a scan, exits 1 if any project is affected, and else 2 if any could not be told or there is none. */
export const run: Run = async (settings, [given = ""], lifetime) => {
  const pasted = readPasted(given);
  const id = "id" in pasted ? pasted.id : given;
  const { at, tag, owner, limit } = settings;
  const api = await openApi(settings, lifetime);
  const { data } = await api({
    path: "/exposure/:id",
    params: { id },
    query: { at, tag, owner, limit: limit ?? EVERY_ROW },
  });
  const exposure = data as Exposure;
  if (settings.format === "json") sayJson(exposure);
  else say(...exposureLines(exposure));
  const { affected, unknown, not_affected: clear } = exposure.summary;
  for (const { reason } of exposure.doubts) note(`Note: ${reason}.`);
  const withOmitted = exposure.projects.filter(({ omitted }) => omitted).length;
  if (withOmitted > 0) note(`Note: the uploads of ${counted(withOmitted, "project")} leave out development packages.`);
  if (affected > 0) return 1;
  refuseOldData(exposure, settings);
  return unknown > 0 || clear === 0 ? 2 : 0;
};
