import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { Refusal } from "../../domain/common/errors.js";
import { counted, mebibytes } from "../../domain/common/text.js";
import { SECOND } from "../../domain/common/time.js";
import { MirrorFolder } from "../../sources/http/mirror-folder.js";
import { sourceNamed, SOURCES } from "../../sources/registry.js";
import { sourceContext } from "../../warehouse/ingest/source-context.js";
import type { Settings } from "../settings/settings.js";
import { accessOf, originOf } from "../settings/wiring.js";
import { table } from "../../domain/common/table.js";
import { note, progress, say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";
import { isChosen } from "../../domain/ingest/choice.js";

/** Downloads one source into its folder of the mirror, showing progress, and returns the report on it. */
async function mirrorSource(source: (typeof SOURCES)[number], folder: string, settings: Settings) {
  const request = { origin: originOf(settings), now: settings.now ?? undefined, ecosystems: settings.ecosystems };
  const context = sourceContext(request, source.name, accessOf(settings));
  const target = new MirrorFolder(join(folder, source.name), context.fetcher);
  const { report } = target;
  const timer = setInterval(() => {
    progress(`${source.name}: ${counted(report.updated + report.unchanged, "file")}, ${mebibytes(report.bytes)}`);
  }, SECOND);
  await target.fill(async () => source.copy?.(target, context)).finally(() => clearInterval(timer));
  return { source: source.name, ...report };
}

export const run: Run = async (settings, [folder = "", ...named]) => {
  if (settings.offline)
    throw new Refusal("A mirror is made from the upstreams, so neither --offline nor --mirror can be set.");
  const sources =
    named.length > 0
      ? [...new Set(named.map(sourceNamed))]
      : SOURCES.filter((source) => "copy" in source && isChosen(settings.sources, source.name));
  const unsupported = sources.find((source) => !("copy" in source));
  if (unsupported) throw new Refusal(`"vulnlake mirror" does not fetch ${unsupported.name}.`);
  await mkdir(folder, { recursive: true });
  const reports = [];
  for (const source of sources) reports.push(await mirrorSource(source, folder, settings));
  const rows = reports.map(({ source, updated, unchanged, errors, bytes }) => [
    source,
    updated,
    unchanged,
    errors.length,
    mebibytes(bytes),
  ]);
  if (settings.format === "json") sayJson({ sources: reports });
  else say(...table(["source", "updated", "unchanged", "failed", "written"], rows));
  const failures = reports.flatMap(({ source, errors }) => errors.map((error) => `${source} failed: ${error}`));
  for (const failure of failures) note(failure);
  if (failures.length > 0) note("The files that were there before are kept. Run the command again to go on.");
  return failures.length > 0 ? 1 : 0;
};
