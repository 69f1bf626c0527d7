import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { object, text } from "../../domain/common/json.js";
import { isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { decodeText } from "../../domain/common/text.js";
import { DAY, MINUTE } from "../../domain/common/time.js";
import { CHANNEL_NAME, type ChannelSet, upstreamChannel } from "../../domain/nixpkgs/channels.js";
import { CHANNEL_QUERY, readChannelReply } from "../channels/reply.js";
import { BadDownload, Unreachable } from "../errors.js";
import type { FileVersion } from "../http/download.js";
import type { DownloadCheck } from "../http/mirror-folder.js";
import { planMirrorFile } from "../http/mirror.js";
import type { PlanContext, PlannedPart, Source, SourceContext } from "../source.js";
import { type PackageRow, packageRows } from "./packages.js";

type Job = { channel: string; retired?: true };

interface Cursor {
  stamp?: FileVersion;
  revision?: string | null;
}

const FILE = "packages.json.br";

function parseRevision(channel: string, bytes: Buffer): string {
  const revision = decodeText(bytes).trim().toLowerCase();
  if (!/^[\da-f]{40}$/.test(revision)) throw new BadDownload(`${channel}/git-revision is not a commit hash`);
  return revision;
}

async function readMirroredRevision({ fetcher, mirror }: SourceContext, channel: string): Promise<string | null> {
  const bytes = await fetcher.read(`${mirror ?? ""}/${channel}/git-revision`);
  return bytes && parseRevision(channel, bytes);
}

export const nixpkgs: Source<Job, Cursor> = {
  name: "pkgset",
  parserVersion: 1,
  about: {
    title: "The packages of each Nixpkgs channel",
    homepage: "https://github.com/NixOS/nixpkgs",
    licence: "MIT",
    credit: "Eelco Dolstra and the Nixpkgs/NixOS contributors.",
  },
  every: 30 * MINUTE,
  tolerance: { staleAfter: DAY, silentAfter: Infinity },
  // The record is a channel's summary. Its packages are kept as a Parquet file.
  identify: (record) => ({ id: text(object(record).channel) ?? "", record, modifiedAt: null, warnings: [] }),

  plan: (context) => (context.mirror === null ? planLive(context) : planMirror(context, context.mirror)),

  async copy(folder, context) {
    const check: DownloadCheck = (name, path) => finished(Readable.from(packageRows(name, path)).resume());
    const channels = await fetchLiveChannels(context);
    for (const channel of primaryChannels(channels)) {
      await folder.attempt(async () => {
        const { url, revision } = await fetchCurrentRelease(context, channel);
        await folder.download(`${channel}/${FILE}`, `${url}/${FILE}`, check);
        await folder.write(`${channel}/git-revision`, revision);
      });
    }
  },

  async read({ channel, retired }, context) {
    const { fetcher, mirror, sink, cursor } = context;
    if (retired) {
      sink.remove(channel);
      return { cursor: {}, gone: true };
    }
    const { url, revision } =
      mirror === null
        ? await fetchCurrentRelease(context, channel)
        : { url: `${mirror}/${channel}`, revision: await readMirroredRevision(context, channel) };
    const isSameRevision = revision === cursor?.revision;
    if (isSameRevision && mirror === null) return { cursor };
    const known = isSameRevision ? (cursor.stamp ?? null) : null;
    const download = await fetcher.refresh(`${url}/${FILE}`, context.scratch(), known);
    const name = `${channel}/${FILE}`;
    if (download.kind === "found") {
      await sink.tableFile({
        name,
        table: "pkgset_packages",
        label: channel,
        rowsAre: "packages",
        rows: withChannel(channel, packageRows(name, download.path)),
        record: ({ rows, sha256 }) => ({ channel, revision, packages: rows, sha256 }),
      });
    }
    return { cursor: { stamp: download.stamp, revision } };
  },
};

async function* withChannel(channel: string, batches: AsyncIterable<PackageRow[]>): AsyncIterable<object[]> {
  for await (const rows of batches) yield rows.map((row) => Object.assign(row, { channel }));
}

/**
 * Fetches a channel's revision, and the URL of the release folder that the request was redirected to. The upstream
 * rewrites its redirects one by one, so the packages must be read from that same folder.
 */
async function fetchCurrentRelease(
  context: SourceContext,
  channel: string,
): Promise<{ url: string; revision: string }> {
  const revisionUrl = `${context.url("nix-channels")}/${channel}/git-revision`;
  const reply = await context.fetcher.once(revisionUrl, { timeout: MINUTE });
  if (reply.status !== 200) throw new Unreachable(`${channel}/git-revision answered HTTP ${reply.status}`);
  return { url: reply.url.replace(/\/[^/]*$/, ""), revision: parseRevision(channel, reply.body) };
}

async function fetchLiveChannels(context: SourceContext): Promise<ChannelSet["channels"]> {
  const reply = await context.fetcher.require(context.url("prometheus") + CHANNEL_QUERY);
  return readChannelReply("the channel set", reply).channels;
}

/** Returns the names of the channels worth loading. The small and Darwin channels repeat the others' packages. */
function primaryChannels(states: ChannelSet["channels"]): string[] {
  return states.filter(({ variant }) => variant === null || variant === "primary").map(({ channel }) => channel);
}

/**
 * Plans the current channels, and the removal of retired ones. The stored channel set decides which is which, since it
 * waits before it calls a channel retired.
 */
async function planLive(context: PlanContext<Cursor>): Promise<PlannedPart<Job>[]> {
  const stored = (await context.stored.record("channels", "set")) as ChannelSet | null;
  const wanted = primaryChannels(stored?.channels ?? (await fetchLiveChannels(context)));
  const retired = stored ? context.stored.parts.filter((part) => !wanted.includes(part)) : [];
  return [
    ...wanted.map((channel) => ({ part: channel, job: { channel } })),
    ...retired.map((channel) => ({ part: channel, job: { channel, retired: true as const } })),
  ];
}

async function planMirror(context: PlanContext<Cursor>, mirror: string): Promise<PlannedPart<Job>[] | null> {
  const folders = await context.fetcher.list(mirror);
  const channels = folders.map(upstreamChannel).filter((name) => CHANNEL_NAME.test(name));
  const planned = await mapConcurrently(channels, 4, async (channel) => {
    const packages = await planMirrorFile(context, channel, `${mirror}/${channel}/${FILE}`);
    if (!packages) return null;
    if (packages.error) return { ...packages, job: undefined };
    // A mirror's two files are not replaced at the same moment, so either one may be the only one that has changed.
    const revision = await readMirroredRevision(context, channel).catch(() => undefined);
    const hasChanged = packages.job !== undefined || revision !== context.cursor(channel)?.revision;
    return { part: channel, job: hasChanged ? { channel } : undefined };
  });
  return planned.some(isPresent) ? planned.filter(isPresent) : null;
}
