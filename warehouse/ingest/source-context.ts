import type { Manifest, PartState } from "../../buckets/generations/manifest.js";
import type { IngestRequest } from "../../domain/ingest/request.js";
import { Fetcher, type FetcherOptions } from "../../sources/http/fetcher.js";
import { mirrorUrl } from "../../sources/http/mirror.js";
import type { SourceContext } from "../../sources/source.js";
import { type Access, upstreamUrl } from "../../sources/upstreams.js";
import { EVERYTHING } from "../../domain/ingest/choice.js";

export function sourceContext(
  request: Pick<IngestRequest, "origin" | "now" | "ecosystems">,
  source: string,
  access: Access,
  { signal, downloads }: Pick<FetcherOptions, "signal" | "downloads"> = {},
): SourceContext {
  const { origin, now } = request;
  const mirror = origin.mirror === null ? null : mirrorUrl(origin.mirror);
  const offline = access.offline || origin.offline || mirror !== null;
  return {
    fetcher: new Fetcher({ offline, mirror, pauseFactor: access.pauseFactor, signal, downloads }),
    mirror: mirror === null ? null : `${mirror}/${source}`,
    url: (name) => upstreamUrl(origin.urls, name),
    files: origin.files ?? {},
    ecosystems: request.ecosystems ?? EVERYTHING,
    access,
    now: now === undefined ? Date.now() : Date.parse(now),
  };
}

/** Returns a part's cursor, or null if the part has to be read from the start. */
export function storedCursor(
  manifest: Manifest,
  request: IngestRequest,
  source: string,
  part: string,
): PartState["cursor"] {
  const state = manifest.sources[source]?.parts[part];
  const origin = request.origin.mirror === null ? "live" : "mirror";
  return request.full || state?.origin !== origin ? null : state.cursor;
}
