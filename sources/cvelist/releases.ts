import { type JsonObject, object, objects, text } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import type { SourceContext } from "../source.js";

export interface Asset {
  url: string;
  /** The time whose state it holds. */
  cutAt: string;
}

export interface CveListRelease {
  baseline: Asset;
  /** The archive of everything that changed between the baseline and the archive's own time. */
  sinceMidnight: Asset | null;
}

/** Finds the newest release on GitHub that has a baseline. */
export async function fetchLatestRelease(context: SourceContext): Promise<CveListRelease> {
  const newest = parseRelease(await fetchFromReleasesApi(context, "/latest"));
  if (newest) return newest;
  // The release that closes a day can be the latest, and has no baseline.
  const recent = await fetchFromReleasesApi(context, "?per_page=10");
  const release = objects(recent).map(parseRelease).find(isPresent);
  if (!release) throw new BadDownload("none of the CVE List's latest releases has a baseline");
  return release;
}

async function fetchFromReleasesApi(context: SourceContext, path: string): Promise<unknown> {
  const { githubToken } = context.access;
  const headers = {
    accept: "application/vnd.github+json",
    ...(githubToken ? { authorization: `Bearer ${githubToken}` } : {}),
  };
  const body = await context.fetcher.require(context.url("cvelist-releases") + path, { headers });
  return parseJsonFile("the list of releases", body);
}

/** Reads a release's assets. Returns null when there is no baseline among them. */
function parseRelease(release: unknown): CveListRelease | null {
  const assets = objects(object(release).assets);
  const baseline = findAsset(assets, /^(\d{4}-\d\d-\d\d)_all_CVEs_at_midnight\.zip/);
  if (!baseline) return null;
  return { baseline, sinceMidnight: findAsset(assets, /^(\d{4}-\d\d-\d\d)_delta_CVEs_at_(\d\d)00Z\.zip/) };
}

/** Finds an asset by a pattern for its name, which captures the day and, unless it is midnight, the hour. */
function findAsset(assets: JsonObject[], pattern: RegExp): Asset | null {
  for (const asset of assets) {
    const [, day, hour = "00"] = pattern.exec(text(asset.name) ?? "") ?? [];
    const url = text(asset.browser_download_url);
    if (day && url && /^https?:/.test(url)) return { url, cutAt: `${day}T${hour}:00:00.000Z` };
  }
  return null;
}
