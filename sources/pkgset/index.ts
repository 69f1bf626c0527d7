import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { object, text } from "../../domain/json.js";
import { isPresent, mapConcurrently } from "../../domain/lists.js";
import { CHANNEL_NAME, type ChannelSet } from "../../domain/pkgset/channels.js";
import { decodeText } from "../../domain/text.js";
import { DAY, MINUTE } from "../../domain/time.js";
import { upstreamChannel } from "../../domain/wire-names.js";
import { CHANNEL_QUERY, readChannelReply } from "../channels/reply.js";
import { BadDownload, Unreachable } from "../errors.js";
import type { Stamp } from "../fetch/fetcher.js";
import type { Check } from "../fetch/mirror-folder.js";
import { planMirrorFile } from "../fetch/mirror.js";
import type { Context, PlanContext, PlannedPart, Source } from "../source.js";
import { packageRows } from "./packages.js";

type Job = { channel: string; retired?: true };

interface Cursor {
  stamp?: Stamp;
  revision?: string | null;
}

const FILE = "packages.json.br";

function revisionIn(channel: string, bytes: Buffer): string {
  const revision = decodeText(bytes).trim().toLowerCase();
  if (!/^[\da-f]{40}$/.test(revision)) throw new BadDownload(`${channel}/git-revision is not a commit hash`);
  return revision;
}

async function mirroredRevision({ fetcher, mirror }: Context, channel: string): Promise<string | null> {
  const bytes = await fetcher.read(`${mirror ?? ""}/${channel}/git-revision`);
  return bytes && revisionIn(channel, bytes);
}

export const pkgset: Source<Job, Cursor> = {
  name: "pkgset",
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
    const { fetcher, mirror, intake } = context;
    if (retired) {
      intake.retireChannel(channel);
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
    if (download.kind === "found") await intake.packages(name, { channel, revision }, packageRows(name, download.path));
    return { cursor: { stamp: download.stamp, revision } };
  },
};

/** The redirects are rewritten one by one, so both files are read from where the first leads. */
async function currentRelease(context: Context, channel: string): Promise<[folder: string, revision: string]> {
  const reply = await context.fetcher.once(`${context.url("nix-channels")}/${channel}/git-revision`, {
    timeout: MINUTE,
  });
  if (reply.status !== 200) throw new Unreachable(`${channel}/git-revision answered HTTP ${reply.status}`);
  return [reply.url.replace(/\/[^/]*$/, ""), revisionIn(channel, reply.body)];
}

async function liveChannels(context: Context): Promise<ChannelSet["channels"]> {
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
