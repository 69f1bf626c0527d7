import { object, text } from "../../domain/common/json.js";
import { compareText, groupBy, sortedSet } from "../../domain/common/lists.js";
import {
  channelMove,
  type ChannelSet,
  type ChannelState,
  digestOfChannels,
  inferredState,
  mainChannels,
  releaseByCalendar,
} from "../../domain/nixpkgs/channels.js";
import { type Generation, perGeneration } from "../../warehouse/generations/generation.js";
import { addressKey } from "../../warehouse/ledger/address.js";
import { readRecord, readTimeline } from "../../warehouse/ledger/records.js";
import { lastCheckedAt, type ReadContext, sourceCondition } from "../status/coverage.js";
import { wireChannelName } from "../wire/names.js";
import { channelRow } from "../wire/nixpkgs.js";

const HISTORY_CAP = 1000;

interface Reading {
  observedAt: string;
  digest: string;
  previous: string | null;
  channels: ChannelState[];
}

/** Without a channel set, each load of a channel's packages is a reading of its revision. */
function readingsOfPackages(generation: Generation): Reading[] {
  const loads = Object.keys(generation.manifest.sources.pkgset?.parts ?? {})
    .sort()
    .flatMap((channel) =>
      readTimeline(generation, addressKey({ source: "pkgset", kind: "record", id: channel })).map((version) => ({
        ...version,
        channel,
      })),
    );
  const states = new Map<string, ChannelState>();
  let previous: string | null = null;
  return [
    ...groupBy(
      loads.sort((a, b) => a.generation - b.generation),
      ({ generation }) => generation,
    ).values(),
  ].map((together) => {
    for (const { channel, hash } of together)
      if (hash) states.set(channel, inferredState(channel, text(object(readRecord(generation, hash)).revision)));
    const channels = [...states.values()].sort((a, b) => compareText(a.channel, b.channel));
    const reading = {
      observedAt: together[0]?.timestamp ?? "",
      digest: digestOfChannels(channels),
      previous,
      channels,
    };
    previous = reading.digest;
    return reading;
  });
}

/** Oldest first. */
const channelReadings = perGeneration((generation): { basis: "observed" | "inferred"; readings: Reading[] } => {
  const sets = readTimeline(generation, addressKey({ source: "channels", kind: "record", id: "set" }));
  const readings = sets.flatMap(({ timestamp, hash }) =>
    hash ? [{ observedAt: timestamp, ...(readRecord(generation, hash) as ChannelSet) }] : [],
  );
  return readings.length > 0
    ? { basis: "observed", readings }
    : { basis: "inferred", readings: readingsOfPackages(generation) };
});

export function channelOverview<
  Row extends Omit<ReturnType<typeof channelRow>, "revision" | "status"> & { revision?: string | null },
>(context: ReadContext, rows: readonly Row[]) {
  return {
    channels: mainChannels(rows),
    allChannels: rows,
    history: "/api/v1/distro/channels/history?channel={name}",
    nextRelease: releaseByCalendar(context.now),
  };
}

/** Why the channel set is not the answer. */
export function channelObservation(context: ReadContext) {
  const { reason } = sourceCondition(context, "channels");
  const state = context.generation.manifest.sources.channels;
  return { reason, lastFailedPoll: state?.failure ?? Object.values(state?.parts ?? {})[0]?.failure ?? null };
}

/** Null when only GitHub could tell: nothing is stored, or what is stored was live and has gone stale. */
export function storedChannels(context: ReadContext, sourceUrl: string) {
  const { manifest } = context.generation;
  const { basis, readings } = channelReadings(context.generation);
  const newest = readings.at(-1);
  const { stale, dataAsOf } = sourceCondition(context, "channels");
  const fromMirror = Object.values(manifest.sources[basis === "observed" ? "channels" : "pkgset"]?.parts ?? {}).some(
    ({ origin }) => origin === "mirror",
  );
  const isCurrent = basis === "observed" && !stale;
  if (!newest || (!isCurrent && !fromMirror)) return null;
  return {
    basis: isCurrent ? "observed" : "inferred",
    source: isCurrent ? "prometheus" : "mirror",
    sourceUrl: isCurrent ? sourceUrl : null,
    observedAt: lastCheckedAt(manifest, basis === "observed" ? "channels" : "pkgset"),
    evaluatedAt: dataAsOf,
    unchangedSince: newest.observedAt,
    snapshot: newest.digest,
    ...channelOverview(context, newest.channels.map(channelRow)),
    observation: isCurrent ? undefined : channelObservation(context),
  };
}

export function knownChannels({ generation }: ReadContext): string[] {
  return sortedSet(
    channelReadings(generation).readings.flatMap(({ channels }) => channels.map(({ channel }) => channel)),
  );
}

/** Newest first. A page never ends between entries of one time. */
export function channelHistory({ generation }: ReadContext, channel: string, limit: number, before: string | null) {
  const { basis, readings } = channelReadings(generation);
  const stateIn = (reading: Reading | undefined): ChannelState | undefined =>
    reading?.channels.find((state) => state.channel === channel);
  const all = readings.flatMap((reading, at) => {
    const move = channelMove(stateIn(readings[at - 1]), stateIn(reading));
    return move
      ? [
          {
            channel: wireChannelName(channel),
            ...move,
            observedAt: reading.observedAt,
            snapshot: reading.digest,
            previousSnapshot: reading.previous,
          },
        ]
      : [];
  });
  const held = all.slice(-HISTORY_CAP).reverse();
  const earlier = held.filter(({ observedAt }) => before === null || observedAt < before);
  const cut = earlier[limit - 1]?.observedAt ?? "";
  const entries = earlier.filter(({ observedAt }) => observedAt >= cut);
  return {
    channel: wireChannelName(channel),
    source: basis === "observed" ? "prometheus" : "mirror",
    entries,
    count: entries.length,
    limit,
    nextBefore: entries.length < earlier.length ? cut : null,
    retained: {
      held: held.length,
      cap: HISTORY_CAP,
      dropped: all.length - held.length,
      oldestHeld: held.at(-1)?.observedAt ?? null,
      recordedSince: readings[0]?.observedAt ?? null,
    },
    note: "observedAt is when the change was noticed, and not when the channel moved.",
  };
}
