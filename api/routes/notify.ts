import { Type } from "@sinclair/typebox";
import { object } from "../../domain/common/json.js";
import { FOLLOW_KINDS, MAX_FOLLOWS } from "../../domain/digest/follows.js";
import { subscriptionView } from "../../features/notifications/digest/subscribers.js";
import type { Subscription } from "../../features/notifications/digest/subscriptions.js";
import type { Reply } from "../http/reply.js";
import { defineRoute } from "../http/route.js";
import { envelope, nullable, oneOf, Text, Time } from "../wire/common.js";

const Follows = Type.Array(Type.Object({ kind: oneOf(FOLLOW_KINDS), key: Text, ecosystem: Type.Optional(Text) }), {
  maxItems: MAX_FOLLOWS,
});
const subscription = {
  email: Text,
  status: oneOf(["pending", "subscribed", "unsubscribed"]),
  follows: Follows,
  lastDigestAt: nullable(Time),
};
const follows = [{ kind: "cve", key: "CVE-2021-44228" }];
const NO_MAIL = { 503: "This server sends no email" };

const byToken = {
  method: "POST",
  changesState: true,
  // The link's token is the credential.
  alwaysOpen: true,
  params: Type.Object({ token: Type.String({ description: "From a link in an email", examples: ["TOKEN"] }) }),
  errors: { 404: "The token was never issued, has expired, or its address was forgotten", ...NO_MAIL },
  response: envelope({ data: Type.Object(subscription) }),
} as const;

const subscriptionReply = async (lookup: Promise<Subscription>): Promise<Reply> => ({
  members: { data: subscriptionView(await lookup) },
});

export const NOTIFY_ROUTES = [
  defineRoute({
    method: "POST",
    path: "/notify/subscribe",
    operationId: "subscribe",
    changesState: true,
    summary: "Asks for the weekly digest. The answer is the same whatever is known of the address",
    body: Type.Object({ email: Text, follows: Follows }, { examples: [{ email: "you@example.com", follows }] }),
    errors: { 502: "The email could not be sent", ...NO_MAIL },
    response: envelope({ data: Type.Object({ message: Text }) }),
    async handle({ body, client, services }) {
      await services.subscribers.subscribe(client, object(body).email, object(body).follows);
      return { members: { data: { message: "If this address can be mailed now, a link is on its way." } } };
    },
  }),
  defineRoute({
    ...byToken,
    path: "/notify/confirm/:token",
    operationId: "confirmSubscription",
    summary: "Starts a subscription; once, within 48 hours",
    response: envelope({ data: Type.Object({ ...subscription, linkToken: Text }) }),
    handle: async ({ params, context, services }) => ({
      members: { data: await services.subscribers.confirm(params.token, context) },
    }),
  }),
  defineRoute({
    ...byToken,
    method: "GET",
    changesState: undefined,
    path: "/notify/subscription/:token",
    operationId: "getSubscription",
    summary: "A subscription, with its address masked",
    handle: ({ params, services }) => subscriptionReply(services.subscribers.read(params.token)),
  }),
  defineRoute({
    ...byToken,
    path: "/notify/follows/:token",
    operationId: "setFollows",
    summary: "Replaces what a subscription follows",
    body: Type.Object({ follows: Follows }, { examples: [{ follows }] }),
    handle: ({ params, body, context, services }) =>
      subscriptionReply(services.subscribers.setFollows(params.token, object(body).follows, context)),
  }),
  defineRoute({
    ...byToken,
    path: "/notify/unsubscribe/:token",
    operationId: "unsubscribe",
    summary: "Stops the digest at once. Any body is ignored",
    handle: ({ params, services }) => subscriptionReply(services.subscribers.unsubscribe(params.token)),
  }),
  defineRoute({
    ...byToken,
    path: "/notify/resubscribe/:token",
    operationId: "resubscribe",
    summary: "Starts the digest again, within 30 days",
    errors: { ...byToken.errors, 409: "It is not unsubscribed" },
    handle: ({ params, services }) => subscriptionReply(services.subscribers.resubscribe(params.token)),
  }),
  defineRoute({
    ...byToken,
    path: "/notify/delete/:token",
    operationId: "deleteSubscription",
    summary: "Removes the subscription, its readings and its address",
    response: envelope({ data: Type.Object({ deleted: Type.Literal(true) }) }),
    async handle({ params, services }) {
      await services.subscribers.delete(params.token);
      return { members: { data: { deleted: true } } };
    },
  }),
];
