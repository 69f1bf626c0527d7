// Says how much a backfill will download, before it does.
import type { Manifest } from "../../../buckets/generations/manifest.js";
import { object } from "../../../domain/common/json.js";
import { counted, mebibytes } from "../../../domain/common/text.js";
import type { ArchiveRequest } from "../../../domain/history/request.js";
import type { Origin } from "../../../domain/ingest/request.js";
import { addressOf, isRemote } from "../../../sources/git/repository.js";
import { Fetcher } from "../../../sources/http/fetcher.js";
import { sourceNamed } from "../../../sources/registry.js";
import { type Access, upstreamUrl } from "../../../sources/upstreams.js";
import { missingDays } from "./epss-days.js";

/** A day's file has between 1.5 and 2.5 MB. */
const BYTES_PER_EPSS_DAY = 2_000_000;

/** Asks GitHub for the size of a whole repository. Returns null for another host, or if GitHub does not say. */
async function sizeOnGitHub(url: string, { urls }: Origin, access: Access): Promise<number | null> {
  const host = `${upstreamUrl(urls, "github-archives")}/`;
  // A stand-in for GitHub's repositories says nothing about those on GitHub itself.
  const isSameGitHub = "github-archives" in urls === "github" in urls;
  if (!url.startsWith(host) || !isSameGitHub) return null;
  const name = url.slice(host.length).replace(/\.git$/, "");
  const fetcher = new Fetcher({ offline: access.offline, mirror: null, pauseFactor: 0 });
  try {
    const reply = await fetcher.require(`${upstreamUrl(urls, "github")}/repos/${name}`);
    const { size: kibibytes } = object(JSON.parse(reply.toString()));
    return typeof kibibytes === "number" ? kibibytes * 1024 : null;
  } catch {
    return null;
  }
}

export async function describeDownload(manifest: Manifest, request: ArchiveRequest, origin: Origin, access: Access) {
  const { source, location, since } = request;
  const what = `${source}: ${location}${since === null ? "" : ` since ${since.slice(0, 10)}`}`;
  if (!isRemote(location)) return `${what} is on this machine, so nothing is downloaded.`;
  if (!sourceNamed(source).archive) {
    const { length } = await missingDays(manifest, request);
    return `${what} is ${counted(length, "daily file")}, about ${mebibytes(length * BYTES_PER_EPSS_DAY)}.`;
  }
  const bytes = await sizeOnGitHub(addressOf(location), origin, access);
  if (bytes === null) return `${what} is a download whose size the server does not tell.`;
  return `${what} is at most ${mebibytes(bytes)}, the size of its whole history.`;
}
