// Prometheus' answer to the query `channel_revision`.
import { list, object, objects, text } from "../../domain/common/json.js";
import { iso, SECOND } from "../../domain/common/time.js";
import { CHANNEL_NAME, type ChannelState } from "../../domain/nixpkgs/channels.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";

export const CHANNEL_QUERY = "/api/v1/query?query=channel_revision";

export function readChannelReply(name: string, bytes: Buffer): { evaluatedAt: string; channels: ChannelState[] } {
  const reply = object(parseJsonFile(name, bytes));
  if (reply.status !== "success") throw new BadDownload(`${name} is not a successful Prometheus reply`);
  const samples = objects(object(reply.data).result);
  const channels = samples.flatMap(({ metric }): ChannelState[] => {
    const [channel, revision, status = null, variant = null] = ["channel", "revision", "status", "variant"].map(
      (label) => text(object(metric)[label]),
    );
    return channel && CHANNEL_NAME.test(channel) && revision && /^[\da-f]{40}$/.test(revision)
      ? [{ channel, revision, status, variant }]
      : [];
  });
  const seconds = Number(list(samples[0]?.value)[0]);
  if (channels.length === 0 || !(seconds > 0 && seconds < 1e11))
    throw new BadDownload(`${name} is empty: it lists no channel`);
  return {
    evaluatedAt: iso(seconds * SECOND),
    channels: [...new Map(channels.map((state) => [state.channel, state])).values()],
  };
}
