import { type TProperties, Type } from "@sinclair/typebox";
import { MATURITY_LEVELS } from "../../domain/claims/exploits.js";
import { EVIDENCE_GRADES } from "../../features/cves/dossier/grades.js";
import { NEXT_ACTIONS, TASK_STATUSES } from "../../features/cves/dossier/hints.js";
import { Count, Coverage, Hash, mapOf, MaybeText, nullable, oneOf, Text, Texts, Time } from "./common.js";
import { Canonical, Epss, Kev } from "./cve.js";
import { NixpkgsBlock } from "./nixpkgs.js";
import { VENDOR_STATUSES } from "../../domain/claims/fix-state.js";

const Flag = Type.Boolean();
const GradedFact = Type.Object({ status: oneOf(EVIDENCE_GRADES), basis: Text });
const artefacts = (item: TProperties) =>
  nullable(
    Type.Object({ total: Count, items: Type.Array(Type.Object({ name: Text, url: Text, ...item }), { maxItems: 10 }) }),
  );

export const Maturity = Type.Object({
  level: oneOf(MATURITY_LEVELS),
  basis: Texts,
  sourcesUnreached: Texts,
  sourcesBehind: Texts,
  note: Text,
  kev: nullable(Flag),
  ssvcExploitation: MaybeText,
  exploitArchive: artefacts({
    edbId: Count,
    title: Text,
    datePublished: MaybeText,
    verified: Flag,
    type: MaybeText,
    platform: MaybeText,
  }),
  exploitFramework: artefacts({
    fullname: Text,
    rank: Count,
    rankName: MaybeText,
    disclosureDate: MaybeText,
    type: MaybeText,
  }),
  templates: artefacts({}),
  repoPoc: artefacts({ stars: Count }),
  scannedAt: nullable(Time),
});

const AgentHints = Type.Object({
  recommendedActions: Texts,
  knownFixedVersions: Texts,
  needsIngest: Flag,
  needsTriage: Flag,
  dataCompleteForAutomation: Flag,
  tasks: Type.Array(Type.Object({ task: Text, status: oneOf(TASK_STATUSES), requires: Texts })),
  missingEvidence: Type.Array(
    Type.Object({ code: Text, fact: Text, whyItMatters: Text, howToObtain: Type.Object({ type: Text, detail: Text }) }),
  ),
  nextAction: Type.Object({ action: oneOf(NEXT_ACTIONS), reason: Text, priority: Text }),
});

export const DossierBody = Type.Object({
  dossierVersion: Count,
  assessmentId: Hash,
  canonical: Type.Object({
    ...Canonical.properties,
    updatedAtSource: MaybeText,
    assigner: nullable(Type.Object({ orgId: MaybeText, shortName: MaybeText })),
    capecs: Type.Array(Type.Object({ id: Text, name: MaybeText, sources: Texts })),
    affectedPackages: Type.Array(
      Type.Object({
        ecosystem: MaybeText,
        name: Text,
        vendor: Type.Optional(Text),
        ranges: Texts,
        fixedVersions: Texts,
        lowestClearVersions: Type.Optional(
          Type.Array(MaybeText, {
            description: "For each fix, the lowest version from it on that no known advisory affects",
          }),
        ),
        fixInferred: Type.Optional(Flag),
        platforms: Type.Optional(Texts),
        downstream: Type.Optional(Flag),
        statedBy: Texts,
      }),
    ),
    totalAffectedPackages: Count,
    solution: Type.Optional(Type.String({ description: "The CNA's advice" })),
    epss: nullable(Epss),
    kev: nullable(Kev),
    exploitMaturity: Maturity,
    evidenceStatus: Type.Object({
      severity: GradedFact,
      fixedVersion: GradedFact,
      kev: GradedFact,
      epss: GradedFact,
      pkgset: GradedFact,
    }),
    pkgset: NixpkgsBlock,
  }),
  pkgset: NixpkgsBlock,
  provenance: Type.Array(
    Type.Object({
      source: Text,
      recordId: Type.Optional(Text),
      sourceUrl: Text,
      hash: nullable(Hash),
      fetchedAt: nullable(Time),
      analysis: Type.Optional(MaybeText),
      licence: Type.Optional(Text),
      attribution: Type.Optional(Text),
    }),
  ),
  vendors: Type.Object({
    statements: Type.Array(
      Type.Object({
        vendor: Text,
        product: Text,
        components: Texts,
        totalComponents: Count,
        status: oneOf(VENDOR_STATUSES),
        rating: MaybeText,
        fix: MaybeText,
        advisory: Text,
        provider: Text,
        url: Text,
      }),
    ),
    total: Type.Integer({ description: "How many statements there are. At most 40 are listed" }),
  }),
  quality: Type.Object({
    score: Count,
    completeness: Type.Number(),
    grade: oneOf(["A", "B", "C", "D", "F"]),
    missingFields: Texts,
    conflicts: Canonical.properties.conflicts,
    coverageGaps: Texts,
  }),
  agentHints: AgentHints,
  ingest: Type.Object({
    lastIngestedAt: nullable(Time),
    sourcesChecked: Texts,
    dossierUrl: Text,
    refresh: Type.Optional(oneOf(["done", "running"])),
  }),
  links: Type.Object({ page: Text, api: Text, dossier: Text, aliases: Text, relations: Text }),
  coverage: Coverage,
  sources: Type.Optional(mapOf(Type.Object({}), "With include=sources, the raw records")),
  lookup: Type.Optional(Type.Object({}, { description: "With include=lookup, the answer of /cve/{id}" })),
});
