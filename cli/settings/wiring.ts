// Translates the settings into the options that the store, the sources and the notifications take.
import { join } from "node:path";
import type { StoreSettings } from "../../buckets/store.js";
import { Refusal } from "../../domain/common/errors.js";
import { instant, instantOrEndOfDay } from "../../domain/common/time.js";
import { isChosen } from "../../domain/ingest/choice.js";
import type { IngestRequest, Origin } from "../../domain/ingest/request.js";
import type { Outbound } from "../../features/job-context.js";
import { SOURCES } from "../../sources/registry.js";
import { type Access, type Upstream, UPSTREAMS } from "../../sources/upstreams.js";
import type { Settings } from "./settings.js";

export function storeSettings(settings: Settings): StoreSettings {
  return {
    bucket: settings.bucket ?? join(settings.data, "bucket"),
    s3Endpoint: settings["s3-endpoint"],
    cache: join(settings.data, "cache"),
  };
}

export function accessOf(settings: Settings): Access {
  return {
    offline: settings.offline,
    nvdApiKey: settings["nvd-api-key"],
    githubToken: settings["github-token"],
    contact: settings.contact,
    pauseFactor: settings["pause-factor"],
  };
}

export function originOf(settings: Settings): Origin {
  const urls = (Object.keys(UPSTREAMS) as Upstream[]).flatMap((name) => {
    const url = settings[`${name}-url`];
    return url === null ? [] : [[name, url] as const];
  });
  const fileSettings = SOURCES.flatMap((source) => Object.keys({ ...source.settings, ...source.options }));
  const files = Object.entries(settings).filter(
    (entry): entry is [string, string] => fileSettings.includes(entry[0]) && entry[1] !== null,
  );
  return {
    mirror: settings.mirror,
    offline: settings.offline,
    urls: Object.fromEntries(urls),
    files: Object.fromEntries(files),
  };
}

/** Returns what `--sources` and `--ecosystems` choose, as an ingest's request states it. */
export function choicesOf({ sources, ecosystems }: Settings): Pick<IngestRequest, "leftOut" | "ecosystems"> {
  // The operator's own files are chosen by giving them, so a list of upstreams does not leave them out.
  const leftOut = SOURCES.filter(({ name, settings }) =>
    settings ? sources.without.includes(name) : !isChosen(sources, name),
  );
  return { ecosystems, leftOut: leftOut.map(({ name }) => name) };
}

/** Returns `--since` for a command that takes a time. A bare date stands for the start or the end of that day. */
export function sinceDate({ since }: Settings, bareDate: "start" | "end"): string | null {
  if (typeof since === "number") throw new Refusal(`--since must be a date such as 2024-08-01, but is "${since}".`);
  return since === null ? null : (bareDate === "start" ? instant : instantOrEndOfDay)(since);
}

/** Returns `--since` for a command that takes a number. */
export function sinceNumber({ since }: Settings): number | null {
  if (typeof since === "string") throw new Refusal(`--since must be a whole number, but is "${since}".`);
  return since;
}

export function clockOf({ now }: Settings): () => number {
  const fixed = now === null ? null : Date.parse(now);
  return () => fixed ?? Date.now();
}

/** Returns the site's address, for the links in a command's output. */
export function siteUrl(settings: Settings): string {
  const host = settings.host.includes(":") ? `[${settings.host}]` : settings.host;
  return settings["base-url"] ?? `http://${host}:${settings.port}`;
}

export const secretFileOf = (settings: Settings): string => settings["secret-file"] ?? join(settings.data, "secret");

export function outboundOf(settings: Settings): Outbound {
  return {
    smtp: settings.smtp,
    outbox: settings.outbox,
    from: settings["mail-from"],
    secretFile: secretFileOf(settings),
    pauseFactor: settings["pause-factor"],
  };
}
