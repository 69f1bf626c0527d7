import { readLatestManifest } from "../../buckets/generations/generations.js";
import { Refusal } from "../../domain/common/errors.js";
import { iso } from "../../domain/common/time.js";
import type { IngestReport, Origin } from "../../domain/ingest/request.js";
import { hasListeners } from "../../features/notifications/webhooks/delivery.js";
import { unusableParts } from "../../features/status/sources.js";
import { isGiven, defaultSources, sourceNamed } from "../../sources/registry.js";
import { choicesOf, originOf } from "../settings/wiring.js";
import { Session } from "../temporal/session.js";
import { describeReport, failuresIn, refuseFailure, runIngest } from "../terminal/ingest-run.js";
import { note, say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

/** Returns the names of the sources to read: those on the command line, or else all that can be read. */
function chooseSources(named: string[], origin: Origin, leftOut: string[] | undefined): string[] {
  const available = defaultSources({ origin });
  const chosen = named.length > 0 ? [...new Set(named.map(sourceNamed))] : defaultSources({ origin, leftOut });
  // A source that reads the operator's files can be named without any, so that those no longer given stop counting.
  const readsOnlyFiles = chosen.length > 0 && chosen.every(({ settings }) => settings);
  if (available.length === 0 && !readsOnlyFiles)
    throw new Refusal("There is nothing to ingest from: --offline is set, and no --mirror is given.");
  const unconfigured = chosen.find((source) => source.confidential && !isGiven(source, origin));
  if (unconfigured)
    throw new Refusal(
      `The source ${unconfigured.name} needs --${Object.keys(unconfigured.settings ?? {}).join(" or --")}.`,
    );
  return chosen.map(({ name }) => name);
}

/** Refuses a mirror in which no source found its folder. Confidential sources do not count. */
function refuseEmptyMirror({ sources }: IngestReport, mirror: string | null): void {
  const mirrored = sources.filter(({ source }) => !sourceNamed(source).confidential);
  if (mirrored.length === 0 || mirrored.some(({ outcome }) => outcome !== "skipped")) return;
  const folders = mirrored.map(({ source }) => source).join(", ");
  throw new Refusal(`${mirror ?? ""} is not a mirror: it has none of the folders ${folders}.`);
}

export const run: Run = async (settings, named, lifetime) => {
  const { mirror, "as-of": asOf } = settings;
  const { leftOut } = choicesOf(settings);
  const sources = chooseSources(named, originOf(settings), leftOut);
  if (asOf !== null && mirror === null)
    throw new Refusal("--as-of needs --mirror: what the live upstreams say is seen now.");
  if (asOf !== null && asOf > iso(Date.now())) throw new Refusal(`--as-of ${asOf} is in the future.`);

  const session = await Session.open(settings, lifetime);
  const report = await runIngest(session, {
    ...session.request,
    sources,
    // A source that is named is read, whatever --sources says.
    leftOut: leftOut?.filter((name) => !sources.includes(name)),
    asOf: asOf ?? undefined,
    allowShrink: settings["allow-shrink"],
    full: settings.full,
    recompute: true,
  });
  // A store that is fed only by this command has no Schedules to compact it, clean it up or deliver its webhooks.
  if (report.compactionDue) {
    await session.run("compact", "Merge small files", session.request).catch(refuseFailure);
    await session.run("cleanUp", "Remove replaced generations and unused files").catch(refuseFailure);
  }

  if (report.published && (await hasListeners(session)))
    await session.run("webhooks", "Deliver webhooks", session.request).catch(refuseFailure);
  if (settings.format === "json") sayJson(report);
  else say(...describeReport(report));
  if (named.length === 0) refuseEmptyMirror(report, mirror);
  const manifest = await readLatestManifest(session.store.bucket);
  for (const line of unusableParts(manifest, sources)) note(`Warning: ${line}.`);
  const failures = failuresIn(report);
  for (const failure of failures) note(failure);
  return failures.length > 0 ? 1 : 0;
};
