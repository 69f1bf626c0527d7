// Checks the bucket, and the places that its data comes from.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { readLatestManifest } from "../../buckets/generations/generations.js";
import { STAGING } from "../../buckets/storage/keys.js";
import { messageOf } from "../../domain/common/errors.js";
import { SECOND } from "../../domain/common/time.js";
import { isChosen } from "../../domain/ingest/choice.js";
import { sourceTitle } from "../../features/cves/wording.js";
import { openStore } from "../../features/schema.js";
import { assess, expectedSources } from "../../features/status/coverage.js";
import { Fetcher } from "../../sources/http/fetcher.js";
import { mirrorUrl } from "../../sources/http/mirror.js";
import { PROBES, upstreamUrl, UPSTREAMS } from "../../sources/upstreams.js";
import type { Settings } from "../settings/settings.js";
import { clockOf, originOf, storeSettings } from "../settings/wiring.js";
import type { Check } from "./check.js";

const ANSWER_WITHIN = 15 * SECOND;

/** Reads the newest generation, and writes and removes a small object. Then says which sources are behind. */
export async function checkBucket(settings: Settings): Promise<Check[]> {
  const place = storeSettings(settings);
  const isInS3 = place.bucket.startsWith("s3://");
  const empty: Check = {
    name: "Data",
    status: "warning",
    detail: "the store is empty",
    remedy: 'Run "vulnlake up" or "vulnlake ingest".',
  };
  if (!isInS3 && !existsSync(place.bucket))
    return [{ name: "Bucket", status: "ok", detail: `${place.bucket} will be made` }, empty];
  try {
    const { bucket } = await openStore(place);
    const manifest = await readLatestManifest(bucket);
    const key = `${STAGING}doctor-${randomUUID()}`;
    await bucket.create(key, Buffer.from("Written by vulnlake doctor."));
    await bucket.remove(key);
    const usable: Check = { name: "Bucket", status: "ok", detail: `${bucket.location} can be read and written` };
    if (manifest.generation === 0) return [usable, empty];
    const behind = expectedSources(manifest).filter(
      (source) => assess(manifest, source, clockOf(settings)()).state !== "ok",
    );
    if (behind.length === 0) return [usable, { name: "Data", status: "ok", detail: "every source is current" }];
    const detail = `missing or out of date: ${behind.map(sourceTitle).join("; ")}`;
    return [
      usable,
      {
        name: "Data",
        status: "warning",
        detail,
        remedy: '"vulnlake status" says why, and "vulnlake ingest" loads them.',
      },
    ];
  } catch (error) {
    const remedy = isInS3
      ? "Check --bucket, --s3-endpoint, AWS_REGION, and that the credentials may list, read, write and delete."
      : 'Check the folder\'s permissions, and run "vulnlake verify".';
    return [{ name: "Bucket", status: "failed", detail: messageOf(error), remedy }];
  }
}

async function checkAddress(name: string, url: string, mirror: string | null, remedy: string): Promise<Check> {
  const fetcher = new Fetcher({
    offline: false,
    mirror,
    pauseFactor: 0,
    attempts: 1,
    signal: AbortSignal.timeout(ANSWER_WITHIN),
  });
  try {
    if ((await fetcher.probe(url, null)) !== "absent") return { name, status: "ok", detail: url };
    return { name, status: "failed", detail: `there is nothing at ${url}`, remedy };
  } catch (error) {
    // The probe is a HEAD request, and an API that takes only GET has answered all the same.
    if (/\b405\b/.test(messageOf(error).replace(url, ""))) return { name, status: "ok", detail: url };
    return { name, status: "failed", detail: messageOf(error), remedy };
  }
}

/** Asks each upstream that an ingest of the chosen sources would ask. */
export async function checkUpstreams(settings: Settings): Promise<Check[]> {
  const { mirror, offline, sources } = settings;
  if (mirror !== null)
    return [
      await checkAddress(
        "Mirror",
        mirrorUrl(mirror),
        mirror,
        'Check --mirror, or make one with "vulnlake mirror DIR".',
      ),
    ];
  if (offline) return [{ name: "Upstreams", status: "skipped", detail: "not asked, because of --offline" }];
  const chosen = PROBES.filter(({ source }) => isChosen(sources, source));
  return Promise.all(
    chosen.map(({ upstream, source, path = "" }) => {
      const remedy = `For ${UPSTREAMS[upstream].holds}: check the network and HTTPS_PROXY, give --${upstream}-url, or leave it out with --sources=-${source}.`;
      return checkAddress(`Upstream ${upstream}`, upstreamUrl(originOf(settings).urls, upstream) + path, null, remedy);
    }),
  );
}
