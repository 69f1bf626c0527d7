// Nixpkgs channels and mappings as the API spells them.
import { type ChannelState, seriesOf } from "../../domain/nixpkgs/channels.js";
import type { CandidateRow, Mapping } from "../../domain/nixpkgs/packages.js";
import { wireChannelName } from "./names.js";

export function channelRow({ channel, revision, status, variant }: ChannelState) {
  const version = seriesOf(channel);
  return {
    name: wireChannelName(channel),
    upstreamName: channel,
    version,
    branch: version === "unstable" ? channel : `release-${version}`,
    revision,
    latestCommit: revision?.slice(0, 7) ?? null,
    status,
    variant,
  };
}

/** Respells the channels of a CVE's mapping. It is stored in this form, so that answers can use it as it is. */
export function wireMapping(mapping: Mapping): Mapping {
  return {
    ...mapping,
    candidates: mapping.candidates.map((candidate) => ({ ...candidate, channels: candidate.channels.map(wireRow) })),
    dismissed: mapping.dismissed.map((entry) => ({
      ...entry,
      channel: entry.channel && wireChannelName(entry.channel),
    })),
  };
}

export const wireRow = (row: CandidateRow): CandidateRow => ({ ...row, channel: wireChannelName(row.channel) });
