// The schemas that the routes about projects share.
import { Type } from "@sinclair/typebox";
import { SEVERITIES } from "../../domain/claims/severity.js";
import { badRequest } from "../../domain/common/errors.js";
import { instantOrEndOfDay, iso } from "../../domain/common/time.js";
import { TRIAGE_STATES } from "../../domain/matching/findings.js";
import { Count, MaybeText, nullable, oneOf, Text, Texts, Time } from "./common.js";

export const ProjectName = Type.Object({
  name: Type.String({ description: "The project's name", examples: ["shop"] }),
});
export const NO_SUCH_PROJECT = { 404: "There is no such project among the caller's" };

export const AT = {
  at: Type.Optional(Type.String({ description: "Answers as it stood on this date, or at this time" })),
};
export const VERSION = {
  version: Type.Optional(Type.String({ description: "One version. The default is all that are in force" })),
};
export const FILTER = {
  name: Type.Optional(Type.String({ description: "A part of the name, or a pattern with *" })),
  tag: Type.Optional(Text),
  owner: Type.Optional(Text),
};
export const PAGING = {
  limit: Type.Integer({ minimum: 1, maximum: 100_000, default: 500 }),
  offset: Type.Integer({ minimum: 0, default: 0 }),
};
export const PAGE = { total: Count, limit: Count, offset: Count };

/** Returns one page of a list, and the members that say which it is. */
export function pageOf<T>(all: readonly T[], { limit, offset }: { limit: number; offset: number }) {
  return { items: all.slice(offset, offset + limit), page: { total: all.length, limit, offset } };
}

/** Reads the time that a question is about. Today, and so any time still to come in it, means now. */
export function pastTime(at: string | undefined, now: number): string | undefined {
  if (at === undefined) return undefined;
  const time = instantOrEndOfDay(at);
  if (time === null) throw badRequest('"at" must be an ISO 8601 date such as 2024-08-01');
  if (time.slice(0, 10) > iso(now).slice(0, 10)) throw badRequest('"at" is in the future');
  return time < iso(now) ? time : undefined;
}

export const State = oneOf(TRIAGE_STATES);
export const BySeverity = Object.fromEntries(SEVERITIES.map((severity) => [severity, Count]));

export const Counts = Type.Object(
  { open: Count, ...BySeverity, kev: Count, overdue: Count, settled: Count },
  { description: "The findings that need attention. Those that are accepted or not affected count only as settled" },
);

export const ProjectRow = Type.Object({
  name: Text,
  owner: MaybeText,
  tags: Texts,
  version: Text,
  versionsInForce: Texts,
  uploadedAt: Time,
  components: Count,
  notChecked: Type.Integer({ description: "The components that could hide any flaw" }),
  findings: Counts,
  judgedAt: Time,
});

export const UploadRow = Type.Object({ id: Text, version: Text, at: Time, by: Text, components: Count, files: Count });

export const PackageAt = { name: MaybeText, version: MaybeText, purl: MaybeText };

export const TriageRow = Type.Object({
  at: Time,
  by: Text,
  id: Text,
  package: MaybeText,
  packageVersion: MaybeText,
  state: Type.Optional(State),
  justification: Type.Optional(Text),
  until: Type.Optional(Time),
  assignee: Type.Optional(nullable(Text)),
  comment: Type.Optional(Text),
});
