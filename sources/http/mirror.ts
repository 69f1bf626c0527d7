import { pathToFileURL } from "node:url";
import type { PlanContext, PlannedPart, SourceContext } from "../source.js";
import type { FileVersion } from "./download.js";
import { shortUrlName } from "./fetcher.js";
import { UNFINISHED_MARKER } from "./mirror-folder.js";

/** Turns a mirror's directory or HTTP address into a URL without a trailing slash. */
export function mirrorUrl(mirror: string): string {
  return (/^https?:\/\//i.test(mirror) ? mirror : pathToFileURL(mirror).href).replace(/\/+$/, "");
}

/** Plans a part that is one file of a mirror. Returns null when the mirror has nothing in that file's folder. */
export async function planMirrorFile(
  context: PlanContext<{ stamp?: FileVersion }>,
  part: string,
  url: string,
): Promise<PlannedPart<{ url: string }> | null> {
  const state = await context.fetcher.probe(url, context.cursor(part)?.stamp ?? null);
  if (state !== "absent") return state === "changed" ? { part, job: { url } } : { part };
  const siblings = await context.fetcher.list(url.slice(0, url.lastIndexOf("/")));
  return siblings.length > 0 ? { part, error: `${shortUrlName(url)} is missing from the mirror` } : null;
}

/**
 * Adds a failed part when the mirror's folder is marked as unfinished. In a source of many files, one that was never
 * fetched would otherwise pass for one that does not exist. Returns null when there is no part at all.
 */
export async function withUnfinishedError<Job>(
  { fetcher, mirror }: SourceContext,
  parts: PlannedPart<Job>[],
): Promise<PlannedPart<Job>[] | null> {
  const marker = await fetcher.probe(`${mirror ?? ""}/${UNFINISHED_MARKER}`, null);
  if (marker === "absent") return parts.length > 0 ? parts : null;
  const error = 'the mirror lacks files of this source; run "vulnlake mirror" to its end';
  return [...parts, { part: UNFINISHED_MARKER, error }];
}

/** Plans a source that is one file, live or in a mirror. */
export async function planSingleFile(
  context: PlanContext<{ stamp?: FileVersion }>,
  mirrorName: string,
  liveUrl: string,
): Promise<PlannedPart<{ url: string }>[] | null> {
  const part = "catalogue";
  if (context.mirror === null) return [{ part, job: { url: liveUrl } }];
  const planned = await planMirrorFile(context, part, `${context.mirror}/${mirrorName}`);
  return planned && [planned];
}
