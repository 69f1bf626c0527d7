import { compareText } from "../../domain/common/lists.js";
import { HOUR, MINUTE } from "../../domain/common/time.js";
import { type ChannelSet, digestOfChannels } from "../../domain/nixpkgs/channels.js";
import { planSingleFile } from "../http/mirror.js";
import { rawRecord, type Source } from "../source.js";
import { CHANNEL_QUERY, readChannelReply } from "./reply.js";

interface Cursor {
  set: ChannelSet;
  evaluatedAt: string;
  /** Since when each channel has been absent from the replies. */
  absent: Record<string, string>;
}

const FILE = "channel_revision.json";
/** The exporter's list is short for a while after it restarts. */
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
  plan: (context) =>
    planSingleFile({ ...context, cursor: () => null }, FILE, context.url("prometheus") + CHANNEL_QUERY),

  async copy(folder, context) {
    const reply = await context.fetcher.require(context.url("prometheus") + CHANNEL_QUERY);
    readChannelReply(FILE, reply);
    await folder.write(FILE, reply);
  },

  async read({ url }, { fetcher, cursor, sink }) {
    const { evaluatedAt, channels: reported } = readChannelReply(FILE, await fetcher.require(url));
    const lacking = (cursor?.set.channels ?? []).filter(
      ({ channel }) => !reported.some((state) => state.channel === channel),
    );
    const absent = Object.fromEntries(lacking.map(({ channel }) => [channel, cursor?.absent[channel] ?? evaluatedAt]));
    const kept = lacking.filter(
      ({ channel }) => Date.parse(evaluatedAt) - Date.parse(absent[channel] ?? "") < RETIRED_AFTER,
    );
    const states = [...reported, ...kept].sort((a, b) => compareText(a.channel, b.channel));
    const digest = digestOfChannels(states);
    const set =
      digest === cursor?.set.digest ? cursor.set : { digest, previous: cursor?.set.digest ?? null, channels: states };
    if (set !== cursor?.set) sink.update(rawRecord("set", set));
    return { cursor: { set, evaluatedAt, absent }, releasedAt: evaluatedAt, whole: cursor === null };
  },
};
