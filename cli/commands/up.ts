import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { readLatestManifest } from "../../buckets/generations/generations.js";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { SECOND } from "../../domain/common/time.js";
import type { IngestRequest } from "../../domain/ingest/request.js";
import { assess, hasWaitingParts, lastCheckedAt } from "../../features/status/coverage.js";
import { defaultSources } from "../../sources/registry.js";
import { pendingUpgrades } from "../../warehouse/datasets/upgrade.js";
import { type ApiServer, describeApi, startApi } from "../server/api-server.js";
import { loadSamplePast, prepareSampleFallback } from "../server/sample-fallback.js";
import type { Settings } from "../settings/settings.js";
import { startPersistentServer } from "../temporal/dev-server.js";
import { showProgress } from "../temporal/progress.js";
import { ensureSchedules, hasOrigin, removeIngestSchedules } from "../temporal/schedules.js";
import { Session } from "../temporal/session.js";
import { describeReport, failuresIn, runIngest } from "../terminal/ingest-run.js";
import { openLog } from "../terminal/log.js";
import { note, say } from "../terminal/terminal.js";
import type { Run } from "./run.js";
import type { Manifest } from "../../buckets/generations/manifest.js";

export const run: Run = async (asked, _, lifetime) => {
  if (asked["as-of"] !== null)
    throw new Refusal('--as-of belongs to "vulnlake ingest": Schedules cannot run in the past.');
  const sample = await prepareSampleFallback(asked);
  const chosen = sample ?? asked;
  const settings = { ...chosen, outbox: chosen.outbox ?? join(chosen.data, "outbox") };
  const stopped = lifetime.untilSignalled();
  const api = await startApi(settings, openLog(settings, lifetime), lifetime);
  const server =
    settings.temporal === null
      ? await startPersistentServer(settings, settings["base-url"] ?? api.url, lifetime)
      : { address: settings.temporal, ui: null };
  const session = await Session.open(settings, lifetime, server.address);
  const request = { ...session.request, sample: sample ? true : undefined };
  const scheduling = !settings["no-schedules"];
  const digest = { ...session.digestRequest, baseUrl: settings["base-url"] ?? api.url };
  // The Schedules are settled before the worker starts, so that none runs with the arguments of the previous start.
  if (scheduling && server.ui !== null && (settings.mirror !== null || !hasOrigin(request)))
    await removeIngestSchedules(session.client, request);
  if (scheduling && settings.mirror === null) await ensureSchedules(session.client, request, digest, { runNow: true });
  await session.work("info");

  const signInLink = api.signInLink();
  say(
    ...describeApi(api),
    ...(signInLink === null ? [] : [`Sign in      ${signInLink}`]),
    server.ui === null ? `Temporal     ${server.address}` : `Temporal UI  ${server.ui}`,
    `Store        ${session.store.bucket.location}`,
    `Data         ${originLine(settings, sample !== null)}`,
    settings.smtp === null
      ? `Mail         written to ${settings.outbox}; --smtp URL sends it`
      : `Mail         sent through ${new URL(settings.smtp).host}`,
  );
  await firstLoad(session, api, settings, request).catch((error: unknown) => {
    if (!lifetime.ending) note(`vulnlake: the first load failed: ${messageOf(error)}`);
  });
  // A mirror's Schedules are created only now, so that its first load is published as one generation.
  if (scheduling && settings.mirror !== null) await ensureSchedules(session.client, request, digest, { runNow: false });
  return stopped;
};

/** Ingests the mirror, or else upgrades outdated data. Then waits for the scheduled sources, and says it is ready. */
async function firstLoad(
  session: Session,
  api: ApiServer,
  settings: Settings,
  request: Omit<IngestRequest, "sources">,
): Promise<void> {
  if (settings.mirror === null) {
    const manifest = await readLatestManifest(session.store.bucket);
    if (pendingUpgrades(session.store.schema, manifest).length > 0)
      await session.run("rebuild", "Derive what this release needs", { ...request, onlyIfOutdated: true });
  } else {
    if (request.sample) await loadSamplePast(session, settings);
    const sources = defaultSources(request).map(({ name }) => name);
    const report = await runIngest(session, { ...request, sources, recompute: true });
    say(...describeReport(report), ...failuresIn(report));
  }
  if (!settings["no-schedules"] && !settings.offline) await announceSources(session, api, request);
  await api.watcher.refresh();
  if (api.watcher.manifest.generation > 0) say(`Ready. Try: curl ${api.url}/api/v1/cve/CVE-2021-44228`);
}

function originLine({ mirror, offline }: Settings, sample: boolean): string {
  if (sample)
    return "THE BUNDLED SAMPLE, since the store is empty and no upstream can be asked. Do not act on its answers.";
  if (mirror !== null) return `the mirror ${mirror}`;
  return offline ? "what is stored; offline with no --mirror, so nothing is ingested" : "the live upstreams";
}

/** Returns what to say about a source's first load, or null while nothing of it has been published. */
function firstLoadLine(manifest: Manifest, name: string): string | null {
  const { state, reason } = assess(manifest, name, Date.now());
  if (state === "failing") return `${name} failed, and will be tried again: ${reason ?? ""}`;
  if (state === "partial") return `${name} is loaded in part (${reason ?? ""}).`;
  if (state !== "not_loaded") return `${name} is loaded.`;
  // A source that has to share a rate limit takes hours for its first load.
  return lastCheckedAt(manifest, name) === null ? null : `${name} has begun, and goes on in the background.`;
}

/** Says how each source's first load goes, and returns once every one has failed or has nothing more waiting. */
async function announceSources(
  session: Session,
  { watcher }: ApiServer,
  request: Omit<IngestRequest, "sources">,
): Promise<void> {
  const stopProgress = showProgress(session.client, session.name);
  const required = defaultSources(request).filter(({ optionalInMirror }) => !optionalInMirror);
  const lastSaid = new Map(required.map(({ name }): [string, string | null] => [name, null]));
  while (lastSaid.size > 0) {
    await sleep(SECOND);
    for (const [name, said] of lastSaid) {
      const line = firstLoadLine(watcher.manifest, name);
      if (line === null) continue;
      if (line !== said) say(line);
      if (hasWaitingParts(watcher.manifest, name)) lastSaid.set(name, line);
      else lastSaid.delete(name);
    }
  }
  stopProgress();
}
