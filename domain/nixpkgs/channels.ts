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

/** The state of all channels at one time, as archived. Each set names the digest of the one before it. */
export interface ChannelSet {
  digest: string;
  previous: string | null;
  channels: ChannelState[];
}

const MAY_RELEASE = "05-31";
const NOVEMBER_RELEASE = "11-30";

export const CHANNEL_NAME = /^(nixos|nixpkgs)-(unstable|\d\d\.\d\d)(-[a-z\d]{1,20})?$/;

export const digestOfChannels = (channels: readonly ChannelState[]): string => sha256(canonicalJson(channels));
export const seriesOf = (channel: string): string => CHANNEL_NAME.exec(channel)?.[2] ?? "unstable";

/** Returns as much of a channel's state as its name tells. */
export function inferredState(channel: string, revision: string | null): ChannelState {
  return {
    channel,
    revision,
    status: null,
    variant: CHANNEL_NAME.exec(channel)?.[3]?.slice(1) ?? (channel.startsWith("nixos-") ? "primary" : null),
  };
}

/** Picks the unstable channel and the two newest primary stable channels, whatever their status. */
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

/**
 * Returns a release by the calendar, which has one at the end of May and of November. An `offset` of 0 gives the next
 * release, and -1 the latest.
 */
export function releaseByCalendar(
  now: number,
  offset = 0,
): { version: string; expectedDate: string; daysUntil: number } {
  const today = isoDate(now);
  const monthAndDay = today.slice(5);
  const releasedThisYear = [MAY_RELEASE, NOVEMBER_RELEASE].filter((day) => monthAndDay > day).length;
  const halfYears = Number(today.slice(0, 4)) * 2 + releasedThisYear + offset;
  const expectedDate = `${Math.floor(halfYears / 2)}-${halfYears % 2 === 0 ? MAY_RELEASE : NOVEMBER_RELEASE}`;
  return {
    version: `${expectedDate.slice(2, 4)}.${expectedDate.slice(5, 7)}`,
    expectedDate,
    daysUntil: Math.round((Date.parse(expectedDate) - Date.parse(today)) / DAY),
  };
}

function kindOfMove(before: ChannelState | undefined, after: ChannelState | undefined) {
  if (!before) return after ? "appeared" : null;
  if (!after) return "retired";
  if (before.revision !== after.revision) return "revision";
  return before.status === after.status ? null : "status";
}

/** Describes how a channel changed between two observations. Returns null if it did not. */
export function channelMove(before: ChannelState | undefined, after: ChannelState | undefined) {
  const kind = kindOfMove(before, after);
  if (kind === null) return null;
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
