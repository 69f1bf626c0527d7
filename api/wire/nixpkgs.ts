import { Type } from "@sinclair/typebox";
import { IDENTITIES } from "../../domain/nixpkgs/packages.js";
import { ISSUE_STATES } from "../../domain/nixpkgs/issues.js";
import { UNKNOWN_VERDICT_KINDS, VERDICTS } from "../../domain/nixpkgs/packages.js";
import { Count, MaybeText, nullable, oneOf, Severity, Text, Texts, Time } from "./common.js";

export const IssueBrief = Type.Object({
  number: Count,
  title: Text,
  state: oneOf(ISSUE_STATES),
  url: Text,
  createdAt: nullable(Time),
  closedAt: nullable(Time),
  attributes: Texts,
  packages: Texts,
});

export const Issue = Type.Object({
  ...IssueBrief.properties,
  layout: oneOf(["tracker", "roundup", "free"]),
  cves: Texts,
  severity: Severity,
  labels: Texts,
  linkedPulls: Type.Array(Count),
  updatedAt: nullable(Time),
});

export const candidateRow = {
  channel: Text,
  attr: Text,
  version: Text,
  verdict: Type.Object({
    status: oneOf(VERDICTS),
    fixedIn: MaybeText,
    range: MaybeText,
    platforms: Type.Optional(Texts),
    reason: Type.Optional(Text),
    reasonKind: Type.Optional(oneOf(UNKNOWN_VERDICT_KINDS)),
  }),
  override: Type.Optional(Type.Object({ status: Text, reason: Text })),
  knownVulnerabilities: Type.Optional(Texts),
};

export const NixpkgsBlock = Type.Object({
  trackerIssues: nullable(Type.Array(IssueBrief)),
  mapping: oneOf(["current", "pending", "not_loaded"]),
  candidates: nullable(
    Type.Array(
      Type.Object({
        identity: oneOf(IDENTITIES),
        derivedFrom: Text,
        attributes: Texts,
        channels: Type.Array(Type.Object(candidateRow)),
      }),
    ),
  ),
  nameOnlySkipped: nullable(Count),
  dismissed: Type.Optional(Type.Array(Type.Object({ attribute: Text, channel: MaybeText, reason: Text }))),
  note: Type.Optional(Text),
});

export const PullRequest = Type.Object({
  number: Count,
  title: Text,
  state: Text,
  url: Text,
  createdAt: nullable(Time),
  merged: Type.Boolean(),
});

export const AttributeName = Type.String({ description: "A Nixpkgs attribute", examples: ["xz"] });

export const paging = (defaultLimit: number, maxLimit: number) => ({
  limit: Type.Integer({ minimum: 1, maximum: maxLimit, default: defaultLimit }),
  offset: Type.Integer({ minimum: 0, maximum: 10_000_000, default: 0 }),
});

export const LIVE_ERRORS = { 502: "The upstream could not be read", 503: "This server is offline" };
