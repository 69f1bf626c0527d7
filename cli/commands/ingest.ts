import { readLatestManifest } from "../../buckets/generations/generations.js";
import { Refusal } from "../../domain/common/errors.js";
import { iso } from "../../domain/common/time.js";
import { hasListeners } from "../../features/notifications/webhooks/delivery.js";
import { unusableParts } from "../../features/status/sources.js";
import { SOURCE_NAMES, sourceNamed } from "../../sources/registry.js";
import type { Run } from "../main.js";
import { Session } from "../temporal/session.js";
import { describeReport, failuresIn, refuseFailure, runIngest } from "../terminal/ingest-run.js";
import { note, say, sayJson } from "../terminal/terminal.js";

export const run: Run = async (settings, named, lifetime) => {
  const { mirror, offline, "as-of": asOf } = settings;
  const ownFiles = (settings.overrides ?? settings["dependency-graph"]) !== null;
  const isOnlyOperator = named.length > 0 && named.every((name) => sourceNamed(name).name === "operator");
  if (offline && mirror === null && !ownFiles && !isOnlyOperator)
    throw new Refusal("There is nothing to ingest from: --offline is set, and no --mirror is given.");
  const sources =
    named.length > 0
      ? [...new Set(named.map((name) => sourceNamed(name).name))]
      : offline && mirror === null
        ? ["operator"]
        : SOURCE_NAMES;
  if (asOf !== null && mirror === null)
    throw new Refusal("--as-of needs --mirror: what the live upstreams say is seen now.");
  if (asOf !== null && asOf > iso(Date.now())) throw new Refusal(`--as-of ${asOf} is in the future.`);

  const session = await Session.open(settings, lifetime);
  const report = await runIngest(session, {
    ...session.request,
    sources,
    asOf: asOf ?? undefined,
    allowShrink: settings["allow-shrink"],
    full: settings.full,
    recompute: true,
  });
  // A store that is only ever fed by this command has no Schedules to do these.
  if (report.compactionDue) {
    await session.run("compact", "Merge small files", session.request).catch(refuseFailure);
    await session.run("cleanUp", "Remove replaced generations and unused files").catch(refuseFailure);
  }

  if (report.published && (await hasListeners(session)))
    await session.run("webhooks", "Deliver webhooks", session.request).catch(refuseFailure);
  if (settings.format === "json") sayJson(report);
  else say(...describeReport(report));
  if (named.length === 0 && report.sources.every(({ outcome }) => outcome === "skipped")) {
    throw new Refusal(`${mirror ?? ""} is not a mirror: it has none of the folders ${SOURCE_NAMES.join(", ")}.`);
  }
  for (const line of unusableParts(await readLatestManifest(session.store.bucket), sources)) note(`Warning: ${line}.`);
  const failures = failuresIn(report);
  for (const failure of failures) note(failure);
  return failures.length > 0 ? 1 : 0;
};
