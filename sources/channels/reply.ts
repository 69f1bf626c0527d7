// Reads Prometheus' answer to the query `channel_revision`.
import { type JsonObject, list, object, objects, text } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import { iso, SECOND } from "../../domain/common/time.js";
import { CHANNEL_NAME, type ChannelState } from "../../domain/nixpkgs/channels.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";

export const CHANNEL_QUERY = "/api/v1/query?query=channel_revision";

/** Reads a sample's labels. Returns null unless they name a channel and a full commit hash. */
function parseChannelLabels(labels: JsonObject): ChannelState | null {
  const channel = text(labels.channel);
  const revision = text(labels.revision);
  if (channel === null || !CHANNEL_NAME.test(channel)) return null;
  if (revision === null || !/^[\da-f]{40}$/.test(revision)) return null;
  return { channel, revision, status: text(labels.status), variant: text(labels.variant) };
}

/** Returns each channel once, with the time of the query. Throws for a reply that lists no channel. */
export function readChannelReply(name: string, bytes: Buffer): { evaluatedAt: string; channels: ChannelState[] } {
  const reply = object(parseJsonFile(name, bytes));
  if (reply.status !== "success") throw new BadDownload(`${name} is not a successful Prometheus reply`);
  const samples = objects(object(reply.data).result);
  const channels = samples.map(({ metric }) => parseChannelLabels(object(metric))).filter(isPresent);
  const seconds = Number(list(samples[0]?.value)[0]);
  if (channels.length === 0 || !(seconds > 0 && seconds < 1e11))
    throw new BadDownload(`${name} is empty: it lists no channel`);
  return {
    evaluatedAt: iso(seconds * SECOND),
    channels: [...new Map(channels.map((state) => [state.channel, state])).values()],
  };
}
