// The addresses that receive webhooks, each with how far its deliveries have come.
import { type Static, Type } from "@sinclair/typebox";
import { PrivateCollection } from "../../../buckets/private/collection.js";
import type { Signer } from "../../../buckets/private/secret.js";
import type { Bucket } from "../../../buckets/storage/bucket.js";
import { STYLES } from "./styles.js";

const Texts = Type.Array(Type.String());

const EndpointSchema = Type.Object({
  id: Type.String(),
  url: Type.String(),
  allowPrivate: Type.Boolean(),
  filter: Type.Object({
    kinds: Type.Optional(Texts),
    severities: Type.Optional(Texts),
    package: Type.Optional(Type.String()),
    product: Type.Optional(Type.String()),
    /** Patterns for the names of projects. */
    projects: Type.Optional(Texts),
  }),
  /** The chat service whose messages it takes, in place of signed events. */
  style: Type.Optional(Type.Union(STYLES.map((style) => Type.Literal(style)))),
  /** Where the links in those messages lead. */
  baseUrl: Type.Optional(Type.String()),
  /** When it was added. Nothing that happened in a project before then is sent to it. */
  addedAt: Type.Optional(Type.Number()),
  /** How far it has come in the alerts about projects. */
  alertCursor: Type.Optional(Type.Object({ round: Type.Number(), index: Type.Number() })),
  /** The number of the last change that was delivered or filtered out. */
  cursor: Type.Number(),
  /** The same for the events of each watch, by its `uid`. */
  watchCursors: Type.Record(Type.String(), Type.Number()),
  /** How many attempts in a row have failed. */
  failures: Type.Number(),
  lastError: Type.Union([Type.String(), Type.Null()]),
  retryAt: Type.Number(),
});

export type WebhookEndpoint = Static<typeof EndpointSchema>;

const ENDPOINTS = new PrivateCollection("webhooks", EndpointSchema);

export const endpointDocument = (bucket: Bucket, id: string) => ENDPOINTS.document(bucket, id);

export const allEndpoints = (bucket: Bucket): Promise<WebhookEndpoint[]> => ENDPOINTS.readAll(bucket);

/** Derives the key that an endpoint's deliveries are signed with, so that it need not be stored. */
export const signingKey = (sign: Signer, id: string): string => `whsec_${sign("webhook", id).toString("base64")}`;
