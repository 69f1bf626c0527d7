import { pathToFileURL } from "node:url";
import type { PlanContext, PlannedPart } from "../source.js";
import { nameOf, type Stamp } from "./fetcher.js";

export function mirrorUrl(mirror: string): string {
  return (/^https?:\/\//i.test(mirror) ? mirror : pathToFileURL(mirror).href).replace(/\/+$/, "");
}

/** Plans a part that is one file of a mirror. Null when the mirror has nothing in that file's folder. */
export async function planMirrorFile(
  context: PlanContext<{ stamp?: Stamp }>,
  part: string,
  url: string,
): Promise<PlannedPart<{ url: string }> | null> {
  const state = await context.fetcher.probe(url, context.cursor(part)?.stamp ?? null);
  if (state !== "absent") return state === "changed" ? { part, job: { url } } : { part };
  const siblings = await context.fetcher.list(url.slice(0, url.lastIndexOf("/")));
  return siblings.length > 0 ? { part, error: `${nameOf(url)} is missing from the mirror` } : null;
}

/** Plans a source that is one file, live or in a mirror. */
export async function planSingleFile(
  context: PlanContext<{ stamp?: Stamp }>,
  mirrorName: string,
  liveUrl: string,
): Promise<PlannedPart<{ url: string }>[] | null> {
  const part = "catalogue";
  if (context.mirror === null) return [{ part, job: { url: liveUrl } }];
  const planned = await planMirrorFile(context, part, `${context.mirror}/${mirrorName}`);
  return planned && [planned];
}
