// Answers questions about the state and the history of the NixOS channels, from the stored observations of them.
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

/** The state of all channels at one time. */
interface Observation extends ChannelSet {
  observedAt: string;
}

/** Reads every load of a channel's packages, oldest first. */
function readPackageLoads(generation: Generation) {
  const channels = Object.keys(generation.manifest.sources.pkgset?.parts ?? {}).sort();
  const loads = channels.flatMap((channel) => {
    const versions = readTimeline(generation, addressKey({ source: "pkgset", kind: "record", id: channel }));
    return versions.map((version) => ({ ...version, channel }));
  });
  return loads.sort((a, b) => a.generation - b.generation);
}

/** Infers an observation from each generation that loaded a channel's packages, since a load states its revision. */
function inferObservations(generation: Generation): Observation[] {
  const states = new Map<string, ChannelState>();
  const observations: Observation[] = [];
  for (const loads of groupBy(readPackageLoads(generation), (load) => load.generation).values()) {
    for (const { channel, hash } of loads) {
      if (!hash) continue;
      const { revision } = object(readRecord(generation, hash));
      states.set(channel, inferredState(channel, text(revision)));
    }
    const channels = [...states.values()].sort((a, b) => compareText(a.channel, b.channel));
    observations.push({
      observedAt: loads[0]?.timestamp ?? "",
      digest: digestOfChannels(channels),
      previous: observations.at(-1)?.digest ?? null,
      channels,
    });
  }
  return observations;
}

/** Reads the observations, oldest first. They are inferred only if the store has no channel set at all. */
const readObservations = perGeneration(
  (generation): { basis: "observed" | "inferred"; observations: Observation[] } => {
    const sets = readTimeline(generation, addressKey({ source: "channels", kind: "record", id: "set" }));
    const observations = sets.flatMap(({ timestamp, hash }) =>
      hash ? [{ observedAt: timestamp, ...(readRecord(generation, hash) as ChannelSet) }] : [],
    );
    if (observations.length > 0) return { basis: "observed", observations };
    return { basis: "inferred", observations: inferObservations(generation) };
  },
);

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

/** Says why an answer does not come from a current channel set. */
export function channelObservation(context: ReadContext) {
  const { reason } = sourceCondition(context, "channels");
  const state = context.generation.manifest.sources.channels;
  return { reason, lastFailedPoll: state?.failure ?? Object.values(state?.parts ?? {})[0]?.failure ?? null };
}

/**
 * Returns the channels as the store knows them. Returns null when GitHub has to be asked, because nothing is stored, or
 * because what is stored is not current and did not come from a mirror.
 */
export function readStoredChannels(context: ReadContext, sourceUrl: string) {
  const { manifest } = context.generation;
  const { basis, observations } = readObservations(context.generation);
  const newest = observations.at(-1);
  const { stale, dataAsOf } = sourceCondition(context, "channels");
  const storedSource = basis === "observed" ? "channels" : "pkgset";
  const fromMirror = Object.values(manifest.sources[storedSource]?.parts ?? {}).some(
    ({ origin }) => origin === "mirror",
  );
  const isCurrent = basis === "observed" && !stale;
  if (!newest || (!isCurrent && !fromMirror)) return null;
  return {
    basis: isCurrent ? "observed" : "inferred",
    source: isCurrent ? "prometheus" : "mirror",
    sourceUrl: isCurrent ? sourceUrl : null,
    observedAt: lastCheckedAt(manifest, storedSource),
    evaluatedAt: dataAsOf,
    unchangedSince: newest.observedAt,
    snapshot: newest.digest,
    ...channelOverview(context, newest.channels.map(channelRow)),
    observation: isCurrent ? undefined : channelObservation(context),
  };
}

export function knownChannels({ generation }: ReadContext): string[] {
  return sortedSet(
    readObservations(generation).observations.flatMap(({ channels }) => channels.map(({ channel }) => channel)),
  );
}

/** Returns a page of a channel's changes, newest first. Entries that share a time are never split between pages. */
export function channelHistory({ generation }: ReadContext, channel: string, limit: number, before: string | null) {
  const { basis, observations } = readObservations(generation);
  const stateIn = (observation: Observation | undefined): ChannelState | undefined =>
    observation?.channels.find((state) => state.channel === channel);
  const all = observations.flatMap((observation, at) => {
    const move = channelMove(stateIn(observations[at - 1]), stateIn(observation));
    if (!move) return [];
    const { observedAt, digest, previous } = observation;
    return { channel: wireChannelName(channel), ...move, observedAt, snapshot: digest, previousSnapshot: previous };
  });
  const held = all.slice(-HISTORY_CAP).reverse();
  const earlier = held.filter(({ observedAt }) => before === null || observedAt < before);
  const oldestOnPage = earlier[limit - 1]?.observedAt ?? "";
  const entries = earlier.filter(({ observedAt }) => observedAt >= oldestOnPage);
  return {
    channel: wireChannelName(channel),
    source: basis === "observed" ? "prometheus" : "mirror",
    entries,
    count: entries.length,
    limit,
    nextBefore: entries.length < earlier.length ? oldestOnPage : null,
    retained: {
      held: held.length,
      cap: HISTORY_CAP,
      dropped: all.length - held.length,
      oldestHeld: held.at(-1)?.observedAt ?? null,
      recordedSince: observations[0]?.observedAt ?? null,
    },
    note: "observedAt is when the change was noticed, and not when the channel moved.",
  };
}
