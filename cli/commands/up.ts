import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { readLatestManifest } from "../../buckets/generations/generations.js";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { SECOND } from "../../domain/common/time.js";
import { assess } from "../../features/status/coverage.js";
import { SOURCES, sourcesOfOrigin } from "../../sources/registry.js";
import { pendingUpgrades } from "../../warehouse/datasets/upgrade.js";
import { type ApiServer, describeApi, startApi } from "../server/api-server.js";
import { loadSamplePast, sampleInstead } from "../server/sample-fallback.js";
import type { Settings } from "../settings/settings.js";
import { startLastingServer } from "../temporal/dev-server.js";
import { showProgress } from "../temporal/progress.js";
import { ensureSchedules, hasOrigin, removeIngestSchedules } from "../temporal/schedules.js";
import { Session } from "../temporal/session.js";
import { describeReport, failuresIn, runIngest } from "../terminal/ingest-run.js";
import { openLog } from "../terminal/log.js";
import { note, say } from "../terminal/terminal.js";
import type { Run } from "./run.js";

export const run: Run = async (asked, _, lifetime) => {
  if (asked["as-of"] !== null)
    throw new Refusal('--as-of belongs to "vulnlake ingest": Schedules cannot run in the past.');
  const sample = await sampleInstead(asked);
  const chosen = sample ?? asked;
  const settings = { ...chosen, outbox: chosen.outbox ?? join(chosen.data, "outbox") };
  const stopped = lifetime.untilSignalled();
  const api = await startApi(settings, openLog(settings, lifetime), lifetime);
  const server =
    settings.temporal === null
      ? await startLastingServer(settings, lifetime)
      : { address: settings.temporal, ui: null };
  const session = await Session.open(settings, lifetime, server.address);
  const request = { ...session.request, sample: sample ? true : undefined };
  const scheduling = !settings["no-schedules"];
  const digest = { ...session.digestRequest, baseUrl: settings["base-url"] ?? api.url };
  // Before the worker starts, so that no stored Schedule runs with the last start's arguments.
  if (scheduling && server.ui !== null && (settings.mirror !== null || !hasOrigin(request)))
    await removeIngestSchedules(session.client, request);
  if (scheduling && settings.mirror === null) await ensureSchedules(session.client, request, digest, { runNow: true });
  await session.work("info");

  say(
    ...describeApi(api),
    server.ui === null ? `Temporal     ${server.address}` : `Temporal UI  ${server.ui}`,
    `Store        ${session.store.bucket.location}`,
    `Data         ${originLine(settings, sample !== null)}`,
    settings.smtp === null
      ? `Mail         written to ${settings.outbox}; --smtp URL sends it`
      : `Mail         sent through ${new URL(settings.smtp).host}`,
  );
  const firstLoad = async (): Promise<void> => {
    if (settings.mirror !== null) {
      if (sample) await loadSamplePast(session, settings);
      const sources = sourcesOfOrigin(request.origin).map(({ name }) => name);
      const report = await runIngest(session, { ...request, sources, recompute: true });
      say(...describeReport(report), ...failuresIn(report));
    } else if (pendingUpgrades(session.store.schema, await readLatestManifest(session.store.bucket)).length > 0) {
      await session.run("rebuild", "Derive what this release needs", { ...request, onlyIfOutdated: true });
    }
    if (scheduling && !settings.offline) await announceSources(session, api);
    await api.watcher.refresh();
    if (api.watcher.manifest.generation > 0) say(`Ready. Try: curl ${api.url}/api/v1/cve/CVE-2021-44228`);
  };
  await firstLoad().catch((error: unknown) => {
    if (!lifetime.ending) note(`vulnlake: the first load failed: ${messageOf(error)}`);
  });
  // A mirror's Schedules come after its first load, which is then one generation.
  if (scheduling && settings.mirror !== null) await ensureSchedules(session.client, request, digest, { runNow: false });
  return stopped;
};

function originLine({ mirror, offline }: Settings, sample: boolean): string {
  if (sample)
    return "THE BUNDLED SAMPLE, since the store is empty and no upstream can be asked. Do not act on its answers.";
  if (mirror !== null) return `the mirror ${mirror}`;
  return offline ? "what is stored; offline with no --mirror, so nothing is ingested" : "the live upstreams";
}

/** Says when each source first lands or fails. */
async function announceSources(session: Session, { watcher }: ApiServer): Promise<void> {
  const stopProgress = showProgress(session.client, session.name);
  for (
    const awaited = new Set(SOURCES.filter(({ optionalInMirror }) => !optionalInMirror).map(({ name }) => name));
    awaited.size > 0;
  ) {
    await sleep(SECOND);
    for (const name of awaited) {
      const { state, reason } = assess(watcher.manifest, name, Date.now());
      if (state !== "not_loaded" && awaited.delete(name))
        say(state === "failing" ? `${name} failed, and will be tried again: ${reason ?? ""}` : `${name} is loaded.`);
    }
  }
  stopProgress();
}
