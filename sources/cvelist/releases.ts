import { object, objects, text } from "../../domain/common/json.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import type { SourceContext } from "../source.js";

export interface Asset {
  url: string;
  /** The time whose state it holds. */
  cutAt: string;
}

export interface Release {
  baseline: Asset;
  /** Everything that changed between the baseline and its own time. */
  sinceMidnight: Asset | null;
}

export async function latestRelease(context: SourceContext): Promise<Release> {
  const { githubToken } = context.access;
  const headers = {
    accept: "application/vnd.github+json",
    ...(githubToken ? { authorization: `Bearer ${githubToken}` } : {}),
  };
  const ask = async (path: string): Promise<unknown> =>
    parseJsonFile(
      "the list of releases",
      await context.fetcher.require(context.url("cvelist-releases") + path, { headers }),
    );
  // The release that closes a day can be the latest, and has no baseline.
  const release =
    releaseOf(await ask("/latest")) ??
    objects(await ask("?per_page=10"))
      .map(releaseOf)
      .find(Boolean);
  if (!release) throw new BadDownload("none of the CVE List's latest releases has a baseline");
  return release;
}

function releaseOf(release: unknown): Release | null {
  const find = (pattern: RegExp): Asset | null => {
    for (const asset of objects(object(release).assets)) {
      const [, day, hour = "00"] = pattern.exec(text(asset.name) ?? "") ?? [];
      const url = text(asset.browser_download_url);
      if (day && url && /^https?:/.test(url)) return { url, cutAt: `${day}T${hour}:00:00.000Z` };
    }
    return null;
  };
  const baseline = find(/^(\d{4}-\d\d-\d\d)_all_CVEs_at_midnight\.zip/);
  return baseline && { baseline, sinceMidnight: find(/^(\d{4}-\d\d-\d\d)_delta_CVEs_at_(\d\d)00Z\.zip/) };
}
