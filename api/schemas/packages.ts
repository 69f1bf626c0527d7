import { Type } from "@sinclair/typebox";
import { Count, Coverage, MaybeText, nullable, oneOf, Score, Severity, Text, Texts, Time } from "./common.js";

export const PackageCoverage = Type.Object({ sources: Coverage, ecosystems: Coverage, quarantined: Count });
const MatchStatus = oneOf(["affected", "no_match", "not_checked"]);

export const Finding = Type.Object({
  id: Text,
  advisories: Texts,
  aliases: Texts,
  aliasesTruncated: Type.Optional(Type.Boolean()),
  cves: Texts,
  summary: MaybeText,
  severity: Severity,
  cvssScore: nullable(Score),
  affectedRange: Text,
  fixedIn: MaybeText,
  kev: nullable(Type.Boolean({ description: "Null when KEV has not been loaded" })),
  epss: nullable(Type.Number()),
  malicious: Type.Boolean(),
  vex: Type.Optional(
    Type.Object({
      status: oneOf(["not_affected", "affected", "fixed", "under_investigation", "partial"]),
      justification: MaybeText,
      detail: MaybeText,
    }),
  ),
});

const identity = {
  purl: MaybeText,
  name: MaybeText,
  version: MaybeText,
  ecosystem: MaybeText,
  checkedAs: Type.Optional(Type.Object({ name: Text, version: MaybeText })),
  status: MatchStatus,
  reason: Type.Optional(Text),
};

export const Component = Type.Object({ ...identity, findings: Type.Array(Finding) });

export const Upgrades = Type.Array(
  Type.Object({
    ...identity,
    target: MaybeText,
    crossesMajor: nullable(Type.Boolean()),
    clears: Texts,
    unfixable: Type.Array(Type.Object({ id: Text, advisories: Texts, reason: Text })),
    remaining: Texts,
  }),
);

export const stamp = { generation: Count, sample: Type.Boolean(), coverage: PackageCoverage };

export const Scan = Type.Object({
  format: oneOf(["CycloneDX", "SPDX"]),
  specVersion: Text,
  ...stamp,
  date: Type.Optional(Time),
  basis: Type.Optional(oneOf(["observed", "published_dates"])),
  summary: Type.Object({ components: Count, affected: Count, noMatch: Count, notChecked: Count, findings: Count }),
  components: Type.Array(Component),
  plan: Type.Optional(Upgrades),
});

export const Vulnerability = Type.Object({
  id: Text,
  modified: nullable(Time),
  published: nullable(Time),
  summary: Type.Optional(Text),
  severity: Severity,
  cvssScore: nullable(Score),
  aliases: Texts,
  cves: Texts,
  malicious: Type.Boolean(),
  affectedVersions: Text,
  fixedIn: MaybeText,
});

export const verdict = {
  status: MatchStatus,
  notChecked: Type.Array(Type.Object({ ecosystem: Text, name: Text, reason: Text })),
  coverage: PackageCoverage,
};
