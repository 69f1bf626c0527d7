import { join } from "node:path";
import { readLatestManifest } from "../../buckets/generations/generations.js";
import { SECOND } from "../../domain/common/time.js";
import type { IngestReport } from "../../domain/ingest/request.js";
import { openStore } from "../../features/schema.js";
import { Fetcher } from "../../sources/http/fetcher.js";
import { SOURCE_NAMES } from "../../sources/registry.js";
import { SAMPLE_EARLIER, writeSample } from "../../sources/sample/index.js";
import { upstreamUrl } from "../../sources/upstreams.js";
import type { Settings } from "../settings/settings.js";
import { originOf, storeSettings } from "../settings/wiring.js";
import type { Session } from "../temporal/session.js";
import { sampleDataDirectory } from "../terminal/empty-store.js";
import { runIngest } from "../terminal/ingest-run.js";

const REACHABLE_WITHIN = 5 * SECOND;

async function anyUpstreamAnswers(settings: Settings): Promise<boolean> {
  const url = upstreamUrl.bind(null, originOf(settings).urls);
  const fetcher = new Fetcher({
    offline: false,
    mirror: null,
    pauseFactor: 0,
    attempts: 1,
    signal: AbortSignal.timeout(REACHABLE_WITHIN),
  });
  const urls = [`${url("cvelist")}/cves/delta.json`, `${url("osv")}/ecosystems.txt`, url("kev"), url("cwe")];
  return Promise.any(urls.map((address) => fetcher.probe(address, null))).then(
    () => true,
    () => false,
  );
}

/** Writes the sample and returns the settings that serve it, if the store is empty and no upstream can be reached. */
export async function prepareSampleFallback(settings: Settings): Promise<Settings | null> {
  if (!settings["sample-fallback"] || settings.mirror !== null) return null;
  const { bucket } = await openStore(storeSettings(settings));
  const { counts } = await readLatestManifest(bucket);
  if (Object.values(counts).some((count) => count > 0)) return null;
  if (!settings.offline && (await anyUpstreamAnswers(settings))) return null;
  const data = sampleDataDirectory(settings);
  const mirror = join(data, "mirror");
  await writeSample(mirror);
  return { ...settings, data, bucket: null, mirror, offline: true };
}

/** Loads an earlier state of the sample first, so that the history routes have something to show. */
export async function loadSamplePast(session: Session, { data }: Settings): Promise<IngestReport | null> {
  const { generation } = await readLatestManifest(session.store.bucket);
  if (generation > 0) return null;
  const mirror = join(data, "earlier");
  await writeSample(mirror, SAMPLE_EARLIER);
  return runIngest(session, {
    ...session.request,
    origin: { mirror, offline: true, urls: {} },
    sources: SOURCE_NAMES,
    asOf: SAMPLE_EARLIER,
    sample: true,
  });
}
