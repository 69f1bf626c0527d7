import { object, text } from "../../../domain/json.js";
import { compareText, groupBy, sortedSet } from "../../../domain/lists.js";
import {
  channelMove,
  channelRow,
  digestOfChannels,
  inferredState,
  mainChannels,
  releaseByCalendar,
  type ChannelSet,
  type ChannelState,
} from "../../../domain/pkgset/channels.js";
import { channelKey } from "../../../domain/wire-names.js";
import { addressKey, recordOf, timelineOf } from "../../records.js";
import { perSnapshot, type Snapshot } from "../../snapshot.js";
import { conditionOf, lastCheckOf, type View } from "../coverage.js";

const HISTORY_CAP = 1000;

interface Reading {
  observedAt: string;
  digest: string;
  previous: string | null;
  channels: ChannelState[];
}

/** Without a channel set, each load of a channel's packages is a reading of its revision. */
function readingsOfPackages(snapshot: Snapshot): Reading[] {
  const loads = Object.keys(snapshot.manifest.sources.pkgset?.parts ?? {})
    .sort()
    .flatMap((channel) =>
      timelineOf(snapshot, addressKey({ source: "pkgset", kind: "record", id: channel })).map((version) => ({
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
      if (hash) states.set(channel, inferredState(channel, text(object(recordOf(snapshot, hash)).revision)));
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
const channelReadings = perSnapshot((snapshot): { basis: "observed" | "inferred"; readings: Reading[] } => {
  const sets = timelineOf(snapshot, addressKey({ source: "channels", kind: "record", id: "set" }));
  const readings = sets.flatMap(({ timestamp, hash }) =>
    hash ? [{ observedAt: timestamp, ...(recordOf(snapshot, hash) as ChannelSet) }] : [],
  );
  return readings.length > 0
    ? { basis: "observed", readings }
    : { basis: "inferred", readings: readingsOfPackages(snapshot) };
});

export function channelOverview<
  Row extends Omit<ReturnType<typeof channelRow>, "revision" | "status"> & { revision?: string | null },
>(view: View, rows: readonly Row[]) {
  return {
    channels: mainChannels(rows),
    allChannels: rows,
    history: "/api/v1/distro/channels/history?channel={name}",
    nextRelease: releaseByCalendar(view.now),
  };
}

/** Why the channel set is not the answer. */
export function channelObservation(view: View) {
  const { reason } = conditionOf(view, "channels");
  const state = view.snapshot.manifest.sources.channels;
  return { reason, lastFailedPoll: state?.failure ?? Object.values(state?.parts ?? {})[0]?.failure ?? null };
}

/** Null when only GitHub could tell: nothing is stored, or what is stored was live and has gone stale. */
export function storedChannels(view: View, sourceUrl: string) {
  const { manifest } = view.snapshot;
  const { basis, readings } = channelReadings(view.snapshot);
  const newest = readings.at(-1);
  const { stale, dataAsOf } = conditionOf(view, "channels");
  const fromMirror = Object.values(manifest.sources[basis === "observed" ? "channels" : "pkgset"]?.parts ?? {}).some(
    ({ origin }) => origin === "mirror",
  );
  const isCurrent = basis === "observed" && !stale;
  if (!newest || (!isCurrent && !fromMirror)) return null;
  return {
    basis: isCurrent ? "observed" : "inferred",
    source: isCurrent ? "prometheus" : "mirror",
    sourceUrl: isCurrent ? sourceUrl : null,
    observedAt: lastCheckOf(manifest, basis === "observed" ? "channels" : "pkgset"),
    evaluatedAt: dataAsOf,
    unchangedSince: newest.observedAt,
    snapshot: newest.digest,
    ...channelOverview(view, newest.channels.map(channelRow)),
    observation: isCurrent ? undefined : channelObservation(view),
  };
}

export function knownChannels({ snapshot }: View): string[] {
  return sortedSet(
    channelReadings(snapshot).readings.flatMap(({ channels }) => channels.map(({ channel }) => channel)),
  );
}

/** Newest first. A page never ends between entries of one time. */
export function channelHistory({ snapshot }: View, channel: string, limit: number, before: string | null) {
  const { basis, readings } = channelReadings(snapshot);
  const stateIn = (reading: Reading | undefined): ChannelState | undefined =>
    reading?.channels.find((state) => state.channel === channel);
  const all = readings.flatMap((reading, at) => {
    const move = channelMove(stateIn(readings[at - 1]), stateIn(reading));
    return move
      ? [
          {
            channel: channelKey(channel),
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
    channel: channelKey(channel),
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
