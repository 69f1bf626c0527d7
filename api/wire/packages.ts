import { Type } from "@sinclair/typebox";
import { DOUBT_KINDS, MATCH_STATUSES } from "../../domain/coverage/doubt.js";
import { EXEMPTION_KINDS, MATCH_METHODS, TRIAGE_STATES, VEX_STATUSES } from "../../domain/matching/findings.js";
import { UNFIXABLE_KINDS } from "../../domain/matching/upgrades/upgrade.js";
import { EXCUSE_KINDS } from "../../domain/policy/excuses.js";
import { GATE_REASON_KINDS } from "../../domain/policy/gate.js";
import { UNAPPLIED_KINDS } from "../../domain/policy/vex/apply.js";
import { ENTRY_KINDS } from "../../domain/sbom/component.js";
import { FILE_STATUSES } from "../../domain/scan/result.js";
import {
  BasisBySource,
  Count,
  Coverage,
  MaybeText,
  nullable,
  oneOf,
  Score,
  Severity,
  Text,
  Texts,
  Time,
} from "./common.js";
import { FIX_STATES } from "../../domain/claims/fix-state.js";

export const PackageCoverage = Type.Object({ sources: Coverage, ecosystems: Coverage, quarantined: Count });
const MatchStatus = oneOf(MATCH_STATUSES);
const DoubtKind = oneOf(DOUBT_KINDS);
export const Doubts = Type.Array(Type.Object({ kind: DoubtKind, reason: Text }), {
  description: "Why the answer may be incomplete",
});
const LowestClearVersion = nullable(
  Type.String({ description: "The lowest later version that no known advisory affects" }),
);

export const Finding = Type.Object({
  id: Text,
  provider: Type.Optional(Type.String({ description: "Who issued it, such as local. Left out for OSV's advisories" })),
  advisories: Texts,
  aliases: Texts,
  aliasesTruncated: Type.Optional(Type.Boolean()),
  cves: Texts,
  kevCves: Type.Optional(Type.Array(Text, { description: "Where it has several CVEs, those that KEV lists" })),
  summary: MaybeText,
  severity: Severity,
  severitySource: nullable(Type.String({ description: "A distribution's name, advisory or cve" })),
  distributionRating: Type.Optional(Text),
  cveSeverity: Type.Optional(Severity),
  cvssScore: nullable(Score),
  affectedRange: Text,
  fixedIn: MaybeText,
  fixState: oneOf(FIX_STATES),
  lowestClearVersion: LowestClearVersion,
  exemption: Type.Optional(Type.Object({ kind: oneOf(EXEMPTION_KINDS), reason: Text })),
  kev: nullable(Type.Boolean({ description: "Null when KEV cannot tell" })),
  epss: nullable(Type.Number()),
  malicious: Type.Boolean(),
  matchedBy: Type.Optional(oneOf(MATCH_METHODS)),
  vex: Type.Optional(
    Type.Object({
      status: oneOf(VEX_STATUSES),
      justification: MaybeText,
      detail: MaybeText,
    }),
  ),
  triage: Type.Optional(
    Type.Object(
      {
        state: oneOf(TRIAGE_STATES),
        justification: Type.Optional(Text),
        until: Type.Optional(Time),
        reopened: Type.Optional(oneOf(["expired", "kev"], { description: "Why the last decision no longer holds" })),
        by: Type.Optional(Text),
        at: Type.Optional(Time),
        assignee: Type.Optional(Text),
        comment: Type.Optional(Text),
      },
      { description: "What people have decided about it in a project" },
    ),
  ),
});

const identity = {
  purl: MaybeText,
  name: MaybeText,
  version: MaybeText,
  ecosystem: MaybeText,
  checkedAs: Type.Optional(Type.Object({ name: Text, version: MaybeText })),
  cpe: Type.Optional(Type.String({ description: "The CPE that it was judged by, where no purl could place it" })),
  locations: Type.Optional(
    Type.Array(
      Type.Object({
        path: Text,
        line: Type.Optional(Count),
        declaredAs: Type.Optional(Text),
        workspace: Type.Optional(Text),
      }),
    ),
  ),
  direct: Type.Optional(Type.Boolean({ description: "The project asks for it. Left out where that is not known" })),
  dev: Type.Optional(Type.Boolean({ description: "Only development needs it. Left out where that is not known" })),
  dependencyPath: Type.Optional(Type.Array(Text, { description: "The shortest chain from a direct dependency to it" })),
  status: MatchStatus,
  undecided: Type.Optional(
    Type.Array(Type.Object({ id: Text, reason: Text }), { description: "CVEs that name it, and may affect it" }),
  ),
  subject: Type.Optional(Type.Boolean()),
  reason: Type.Optional(Text),
  reasonKind: Type.Optional(DoubtKind),
  doubts: Type.Optional(Doubts),
};

export const Component = Type.Object({ ...identity, findings: Type.Array(Finding) });

export const Upgrades = Type.Array(
  Type.Object({
    ...identity,
    target: MaybeText,
    crossesMajor: nullable(Type.Boolean()),
    clears: Texts,
    unfixable: Type.Array(
      Type.Object({ id: Text, advisories: Texts, reason: Text, reasonKind: oneOf(UNFIXABLE_KINDS) }),
    ),
    remaining: Texts,
    movesWith: Type.Optional(Texts),
  }),
);

export const stamp = { generation: Count, sample: Type.Boolean(), coverage: PackageCoverage, doubts: Doubts };

const GatedFinding = Type.Object({
  ...Finding.properties,
  fails: Type.Boolean(),
  excuse: Type.Optional(Text),
  excuseKind: Type.Optional(oneOf(EXCUSE_KINDS)),
});

export const UnappliedStatement = Type.Object({
  vulnerability: Text,
  status: nullable(oneOf(VEX_STATUSES)),
  finding: Text,
  purl: MaybeText,
  reason: Text,
  reasonKind: oneOf(UNAPPLIED_KINDS),
});

export const Scan = Type.Object({
  format: oneOf(["CycloneDX", "SPDX"]),
  specVersion: Text,
  ...stamp,
  date: Type.Optional(Time),
  basis: Type.Optional(oneOf(["observed", "upstream_history", "published_dates"])),
  basisBySource: Type.Optional(BasisBySource),
  epssDate: Type.Optional(Type.String({ format: "date" })),
  summary: Type.Object({
    components: Count,
    affected: Count,
    noMatch: Count,
    notChecked: Count,
    findings: Count,
    distinctFindings: Count,
    notPackages: Count,
    omitted: Type.Optional(Count),
  }),
  components: Type.Array(Type.Object({ ...identity, findings: Type.Array(GatedFinding) })),
  notPackages: Type.Array(
    Type.Object({ purl: MaybeText, name: MaybeText, version: MaybeText, kind: oneOf(ENTRY_KINDS) }),
  ),
  unappliedVex: Type.Optional(Type.Array(UnappliedStatement)),
  gate: Type.Object({
    exitCode: Type.Integer({ description: "0 passes, 1 fails, and 2 could not tell" }),
    failing: Count,
    reason: Text,
    reasonKind: oneOf(GATE_REASON_KINDS),
  }),
  plan: Type.Optional(Upgrades),
});

const Pin = Type.Object({
  input: Text,
  source: Text,
  revision: MaybeText,
  isNixpkgs: Type.Boolean(),
  release: MaybeText,
  lastModified: nullable(Time),
  ageDays: nullable(Count),
});

export const FilesScan = Type.Object({
  ...Scan.properties,
  format: Type.String({ description: "The format of the one file that lists packages, or files" }),
  specVersion: MaybeText,
  files: Type.Array(
    Type.Object({
      path: Text,
      format: MaybeText,
      status: oneOf(FILE_STATUSES),
      components: Count,
      reason: Type.Optional(Text),
      reasonKind: Type.Optional(DoubtKind),
      readWith: Type.Optional(Type.String({ description: "The file that lists its packages" })),
      pins: Type.Optional(Type.Array(Pin)),
    }),
  ),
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
  distributionRating: Type.Optional(Text),
  affectedVersions: Text,
  fixedIn: MaybeText,
  lowestClearVersion: LowestClearVersion,
});

export const verdict = {
  status: MatchStatus,
  notChecked: Type.Array(Type.Object({ ecosystem: Text, name: Text, reason: Text, reasonKind: DoubtKind })),
  doubts: Doubts,
  coverage: PackageCoverage,
};
