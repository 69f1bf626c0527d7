import { compareText } from "../../domain/common/lists.js";
import { HOUR, MINUTE } from "../../domain/common/time.js";
import { type ChannelSet, digestOfChannels } from "../../domain/nixpkgs/channels.js";
import { planSingleFile } from "../http/mirror.js";
import { rawRecord, type Source } from "../source.js";
import { CHANNEL_QUERY, readChannelReply } from "./reply.js";

interface Cursor {
  set: ChannelSet;
  /** When Prometheus evaluated the last query. */
  evaluatedAt: string;
  /** Since when each channel has been absent from the replies. */
  absent: Record<string, string>;
}

const FILE = "channel_revision.json";
/**
 * A channel counts as retired only after being absent this long, because the exporter's list is incomplete for a while
 * after it restarts.
 */
const RETIRED_AFTER = 50 * MINUTE;

export const channels: Source<{ url: string }, Cursor> = {
  name: "channels",
  parserVersion: 1,
  about: {
    title: "The NixOS channel set",
    homepage: "https://status.nixos.org",
    licence: "Public metrics",
    credit: "The NixOS infrastructure team.",
  },
  every: 30 * MINUTE,
  tolerance: { staleAfter: 3 * HOUR, silentAfter: 3 * HOUR },
  optionalInMirror: true,
  identify: (record) => ({ id: "set", record, modifiedAt: null, warnings: [] }),
  // A mirror's file is read on every run, even when it is unchanged.
  plan: (context) =>
    planSingleFile({ ...context, cursor: () => null }, FILE, context.url("prometheus") + CHANNEL_QUERY),

  async copy(folder, context) {
    const reply = await context.fetcher.require(context.url("prometheus") + CHANNEL_QUERY);
    readChannelReply(FILE, reply);
    await folder.write(FILE, reply);
  },

  async read({ url }, { fetcher, cursor, sink }) {
    const reply = await fetcher.require(url);
    const { evaluatedAt, channels: reported } = readChannelReply(FILE, reply);
    const previous = cursor?.set;
    const reportedNames = new Set(reported.map(({ channel }) => channel));
    const unreported = (previous?.channels ?? []).filter(({ channel }) => !reportedNames.has(channel));
    const absentSince = (channel: string): string => cursor?.absent[channel] ?? evaluatedAt;
    const absent = Object.fromEntries(unreported.map(({ channel }) => [channel, absentSince(channel)]));
    const notYetRetired = unreported.filter(
      ({ channel }) => Date.parse(evaluatedAt) - Date.parse(absentSince(channel)) < RETIRED_AFTER,
    );

    const states = [...reported, ...notYetRetired].sort((a, b) => compareText(a.channel, b.channel));
    const digest = digestOfChannels(states);
    const set =
      digest === previous?.digest ? previous : { digest, previous: previous?.digest ?? null, channels: states };
    if (set !== previous) sink.update(rawRecord("set", set));
    return { cursor: { set, evaluatedAt, absent }, releasedAt: evaluatedAt, whole: cursor === null };
  },
};
