import { canonicalJson, sha256 } from "../common/canonical-json.js";
import { compareText } from "../common/lists.js";
import { DAY, isoDate } from "../common/time.js";

export interface ChannelState {
  /** The upstream's name. */
  channel: string;
  revision: string | null;
  status: string | null;
  variant: string | null;
}

/** One archived reading of the channels. Each names the digest of the one before it. */
export interface ChannelSet {
  digest: string;
  previous: string | null;
  channels: ChannelState[];
}

export const CHANNEL_NAME = /^(nixos|nixpkgs)-(unstable|\d\d\.\d\d)(-[a-z\d]{1,20})?$/;

export const digestOfChannels = (channels: readonly ChannelState[]): string => sha256(canonicalJson(channels));
export const seriesOf = (channel: string): string => CHANNEL_NAME.exec(channel)?.[2] ?? "unstable";

/** What the name alone tells. */
export function inferredState(channel: string, revision: string | null): ChannelState {
  return {
    channel,
    revision,
    status: null,
    variant: CHANNEL_NAME.exec(channel)?.[3]?.slice(1) ?? (channel.startsWith("nixos-") ? "primary" : null),
  };
}

/** The highest primary series, and the next below it, whatever their status. */
export function mainChannels<Row extends { upstreamName: string; version: string; variant: string | null }>(
  rows: readonly Row[],
) {
  const [currentStable = null, previousStable = null] = rows
    .filter(({ version, variant }) => version !== "unstable" && variant === "primary")
    .sort((a, b) => compareText(b.version, a.version));
  return {
    unstable: rows.find(({ upstreamName }) => upstreamName === "nixos-unstable") ?? null,
    currentStable,
    previousStable,
  };
}

/** Releases are due at the end of May and of November. `offset` 0 is the next one, and -1 the last. */
export function releaseByCalendar(
  now: number,
  offset = 0,
): { version: string; expectedDate: string; daysUntil: number } {
  const today = isoDate(now);
  const half =
    Number(today.slice(0, 4)) * 2 + (today.slice(5) > "11-30" ? 2 : today.slice(5) > "05-31" ? 1 : 0) + offset;
  const expectedDate = `${Math.floor(half / 2)}-${half % 2 === 0 ? "05-31" : "11-30"}`;
  return {
    version: `${expectedDate.slice(2, 4)}.${expectedDate.slice(5, 7)}`,
    expectedDate,
    daysUntil: Math.round((Date.parse(expectedDate) - Date.parse(today)) / DAY),
  };
}

export function channelMove(before: ChannelState | undefined, after: ChannelState | undefined) {
  if (before?.revision === after?.revision && before?.status === after?.status && !before === !after) return null;
  const kind = !before ? "appeared" : !after ? "retired" : before.revision === after.revision ? "status" : "revision";
  return {
    kind,
    from: before?.revision ?? null,
    to: after?.revision ?? null,
    status: (after ?? before)?.status ?? null,
    previousStatus: before && after ? before.status : undefined,
  };
}

/** Returns a channel's own name from what a user wrote, which may be the API's alias for it. */
export function upstreamChannel(name: string): string {
  return name
    .trim()
    .toLowerCase()
    .replace(/^distro-/, "nixos-")
    .replace(/^pkgset-/, "nixpkgs-");
}
