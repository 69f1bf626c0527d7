import { Type } from "@sinclair/typebox";
import { badRequest, messageOf } from "../../domain/common/errors.js";
import { instant } from "../../domain/common/time.js";
import { upstreamChannel } from "../../domain/nixpkgs/channels.js";
import { readBranchTips } from "../../features/nixpkgs/channel-revisions.js";
import {
  channelHistory,
  channelObservation,
  channelOverview,
  knownChannels,
  readStoredChannels,
} from "../../features/nixpkgs/channels.js";
import { wireChannelName } from "../../features/wire/names.js";
import { CHANNEL_QUERY } from "../../sources/channels/reply.js";
import { ApiError, withUnreadableDataCode } from "../http/errors.js";
import { defineRoute } from "../http/route.js";
import { Count, envelope, Hash, MaybeText, nullable, oneOf, Text, Time } from "../wire/common.js";

const ChannelRow = Type.Object({
  name: Text,
  upstreamName: Text,
  version: Text,
  branch: Text,
  revision: Type.Optional(MaybeText),
  latestCommit: MaybeText,
  status: Type.Optional(MaybeText),
  variant: MaybeText,
  commitDate: Type.Optional(nullable(Time)),
});

const overview = defineRoute({
  method: "GET",
  path: "/distro/channels",
  operationId: "listChannels",
  summary: "The NixOS channels and where each points",
  errors: { 503: "No reading is held, and this server is offline" },
  cacheSeconds: 900,
  response: envelope({
    basis: oneOf(["observed", "inferred"]),
    source: Text,
    sourceUrl: MaybeText,
    observedAt: nullable(Time),
    evaluatedAt: nullable(Time),
    unchangedSince: nullable(Time),
    snapshot: nullable(Hash),
    channels: Type.Object({
      unstable: nullable(ChannelRow),
      currentStable: nullable(ChannelRow),
      previousStable: nullable(ChannelRow),
    }),
    allChannels: Type.Array(ChannelRow),
    history: Text,
    nextRelease: Type.Object({ version: Text, expectedDate: Text, daysUntil: Count }),
    observation: Type.Optional(
      Type.Object({ reason: MaybeText, lastFailedPoll: nullable(Type.Object({ message: Text, at: Time })) }),
    ),
  }),
  async handle({ context, services }) {
    const stored = readStoredChannels(context, services.upstreams.url("prometheus") + CHANNEL_QUERY);
    if (stored) return { members: stored };
    const observation = channelObservation(context);
    const tips = await readBranchTips(services.upstreams, context.now).catch((error: unknown) => {
      throw new ApiError(
        services.settings.offline ? 503 : 500,
        `No current reading of the channels is held, and GitHub could not be read: ${messageOf(error)}`,
        { code: "SOURCE_UNAVAILABLE", observation },
      );
    });
    const rows = tips.map((row) => ({ ...row, revision: undefined, status: undefined }));
    return {
      members: {
        basis: "inferred",
        source: "forge",
        sourceUrl: null,
        observedAt: null,
        evaluatedAt: null,
        unchangedSince: null,
        snapshot: null,
        ...channelOverview(context, rows),
        observation,
      },
    };
  },
});

const history = defineRoute({
  method: "GET",
  path: "/distro/channels/history",
  operationId: "getChannelHistory",
  summary: "The observed changes of one channel, newest first",
  query: Type.Object({
    channel: Type.Optional(
      Type.String({ description: "Required. Such as distro-unstable or nixos-24.05", examples: ["distro-unstable"] }),
    ),
    limit: Type.Integer({ minimum: 1, maximum: 200, default: 50 }),
    before: Type.Optional(Type.String({ description: "The previous page's nextBefore" })),
  }),
  errors: { 404: "CHANNEL_UNKNOWN", 503: "HISTORY_UNAVAILABLE" },
  cacheSeconds: 900,
  response: envelope({
    data: Type.Object({
      channel: Text,
      source: Text,
      entries: Type.Array(
        Type.Object({
          channel: Text,
          kind: oneOf(["revision", "status", "appeared", "retired"]),
          from: MaybeText,
          to: MaybeText,
          observedAt: Time,
          status: MaybeText,
          previousStatus: Type.Optional(MaybeText),
          snapshot: Hash,
          previousSnapshot: nullable(Hash),
        }),
      ),
      count: Count,
      limit: Count,
      nextBefore: nullable(Time),
      retained: Type.Object({
        held: Count,
        cap: Count,
        dropped: Count,
        oldestHeld: nullable(Time),
        recordedSince: nullable(Time),
      }),
      note: Text,
    }),
  }),
  handle({ query, context }) {
    const known = withUnreadableDataCode("HISTORY_UNAVAILABLE", () => knownChannels(context));
    const channels = known.map(wireChannelName);
    if (!query.channel)
      throw new ApiError(400, 'The parameter "channel" is required', { code: "CHANNEL_REQUIRED", channels });
    if (known.length === 0)
      throw new ApiError(503, "No channel has been observed yet", { code: "HISTORY_UNAVAILABLE" });
    const channel = upstreamChannel(query.channel);
    if (!known.includes(channel))
      throw new ApiError(404, "No channel of this name was ever observed", { code: "CHANNEL_UNKNOWN", channels });
    const before = query.before === undefined ? null : instant(query.before);
    if (before === null && query.before !== undefined)
      throw badRequest('The parameter "before" must be an ISO 8601 time');
    return { members: { data: channelHistory(context, channel, query.limit, before) } };
  },
});

export const CHANNEL_ROUTES = [overview, history];
