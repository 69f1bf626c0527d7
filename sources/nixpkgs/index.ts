import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { object, text } from "../../domain/common/json.js";
import { isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { decodeText } from "../../domain/common/text.js";
import { DAY, MINUTE } from "../../domain/common/time.js";
import { CHANNEL_NAME, type ChannelSet, upstreamChannel } from "../../domain/nixpkgs/channels.js";
import { CHANNEL_QUERY, readChannelReply } from "../channels/reply.js";
import { BadDownload, Unreachable } from "../errors.js";
import type { FileVersion } from "../http/fetcher.js";
import type { Check } from "../http/mirror-folder.js";
import { planMirrorFile } from "../http/mirror.js";
import type { PlanContext, PlannedPart, Source, SourceContext } from "../source.js";
import { type PackageRow, packageRows } from "./packages.js";

type Job = { channel: string; retired?: true };

interface Cursor {
  stamp?: FileVersion;
  revision?: string | null;
}

const FILE = "packages.json.br";

function revisionIn(channel: string, bytes: Buffer): string {
  const revision = decodeText(bytes).trim().toLowerCase();
  if (!/^[\da-f]{40}$/.test(revision)) throw new BadDownload(`${channel}/git-revision is not a commit hash`);
  return revision;
}

async function mirroredRevision({ fetcher, mirror }: SourceContext, channel: string): Promise<string | null> {
  const bytes = await fetcher.read(`${mirror ?? ""}/${channel}/git-revision`);
  return bytes && revisionIn(channel, bytes);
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

  async plan(context) {
    const { fetcher, mirror } = context;
    if (mirror === null) return planLive(context);
    const folders = (await fetcher.list(mirror)).map(upstreamChannel).filter((name) => CHANNEL_NAME.test(name));
    const planned = await mapConcurrently(folders, 4, async (channel) => {
      const part = await planMirrorFile(context, channel, `${mirror}/${channel}/${FILE}`);
      if (!part || part.error) return part && { ...part, job: undefined };
      // A mirror's two files are not replaced at one moment.
      const revision = await mirroredRevision(context, channel).catch(() => undefined);
      return {
        part: channel,
        job: part.job || revision !== context.cursor(channel)?.revision ? { channel } : undefined,
      };
    });
    return planned.some(isPresent) ? planned.filter(isPresent) : null;
  },

  async copy(folder, context) {
    const check: Check = (name, path) => finished(Readable.from(packageRows(name, path)).resume());
    for (const channel of wantedOf(await liveChannels(context)))
      await folder.attempt(async () => {
        const [release, revision] = await currentRelease(context, channel);
        await folder.download(`${channel}/${FILE}`, `${release}/${FILE}`, check);
        await folder.write(`${channel}/git-revision`, revision);
      });
  },

  async read({ channel, retired }, context) {
    const { fetcher, mirror, sink } = context;
    if (retired) {
      sink.remove(channel);
      return { cursor: {}, gone: true };
    }
    let folder = `${mirror ?? context.url("nix-channels")}/${channel}`;
    let revision: string | null;
    if (mirror === null) {
      [folder, revision] = await currentRelease(context, channel);
      if (revision === context.cursor?.revision) return { cursor: context.cursor };
    } else revision = await mirroredRevision(context, channel);
    const download = await fetcher.refresh(
      `${folder}/${FILE}`,
      context.scratch(),
      revision === context.cursor?.revision ? (context.cursor.stamp ?? null) : null,
    );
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

/** The redirects are rewritten one by one, so both files are read from where the first leads. */
async function currentRelease(context: SourceContext, channel: string): Promise<[folder: string, revision: string]> {
  const reply = await context.fetcher.once(`${context.url("nix-channels")}/${channel}/git-revision`, {
    timeout: MINUTE,
  });
  if (reply.status !== 200) throw new Unreachable(`${channel}/git-revision answered HTTP ${reply.status}`);
  return [reply.url.replace(/\/[^/]*$/, ""), revisionIn(channel, reply.body)];
}

async function liveChannels(context: SourceContext): Promise<ChannelSet["channels"]> {
  return readChannelReply("the channel set", await context.fetcher.require(context.url("prometheus") + CHANNEL_QUERY))
    .channels;
}

/** The small and Darwin channels repeat the others' packages. */
function wantedOf(states: ChannelSet["channels"]): string[] {
  return states.filter(({ variant }) => variant === null || variant === "primary").map(({ channel }) => channel);
}

/** The stored channel set decides, since it waits before it calls a channel retired. */
async function planLive(context: PlanContext<Cursor>): Promise<PlannedPart<Job>[]> {
  const stored = (await context.stored.record("channels", "set")) as ChannelSet | null;
  const wanted = wantedOf(stored?.channels ?? (await liveChannels(context)));
  const retired = stored ? context.stored.parts.filter((part) => !wanted.includes(part)) : [];
  return [
    ...wanted.map((channel) => ({ part: channel, job: { channel } })),
    ...retired.map((channel) => ({ part: channel, job: { channel, retired: true as const } })),
  ];
}
