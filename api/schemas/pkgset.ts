import { Type } from "@sinclair/typebox";
import { ISSUE_STATES } from "../../domain/pkgset/issues.js";
import { Anything, Count, nullable, oneOf, Text, Texts, Time } from "./common.js";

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

export const PkgsetBlock = Type.Object({
  trackerIssues: nullable(Type.Array(IssueBrief)),
  mapping: Text,
  candidates: nullable(Type.Array(Anything)),
});
