import { Type } from "@sinclair/typebox";
import { CVSS_VERSIONS } from "../../domain/claims/cvss.js";
import { CHANGE_TYPES } from "../../domain/cve/history.js";
import { AVAILABILITIES } from "../../domain/cve/reconcile.js";
import { Count, FieldChanges, Hash, MaybeText, nullable, oneOf, Score, Severity, Text, Texts, Time } from "./common.js";

export const CveParams = Type.Object({
  id: Type.String({ description: "A CVE id, in any letter case", examples: ["CVE-2021-44228"] }),
});

export const Availability = oneOf(AVAILABILITIES);
export const CvssVersion = oneOf(CVSS_VERSIONS);
export const Author = oneOf(["cve_list_v5", "nvd", "forge", "adp", "osv"]);

export const Cvss = Type.Object({
  score: Score,
  version: CvssVersion,
  vector: MaybeText,
  severity: Severity,
  range: oneOf(["none", "low", "medium", "high", "critical"]),
  source: Author,
});

export const References = Type.Array(Type.Object({ url: Text, name: MaybeText, tags: Texts }));

export const Affected = Type.Array(
  Type.Object({
    vendor: MaybeText,
    product: MaybeText,
    versions: Type.Array(Type.Object({ version: MaybeText, status: MaybeText })),
    cpes: Texts,
  }),
);

export const ProblemTypes = Type.Array(Type.Object({ cweId: MaybeText, description: MaybeText }));

const Ssvc = nullable(
  Type.Object({
    exploitation: MaybeText,
    automatable: MaybeText,
    technicalImpact: MaybeText,
    timestamp: nullable(Time),
  }),
);
const Rejection = nullable(Type.Object({ reason: MaybeText, date: nullable(Time), consultIds: Texts }));

export const Primary = Type.Object(
  {
    id: Text,
    state: Text,
    title: MaybeText,
    description: MaybeText,
    severity: Severity,
    severitySource: nullable(oneOf(["cna", "adp"])),
    cvssScore: nullable(Score),
    cvss: nullable(Cvss),
    published: nullable(Time),
    modified: nullable(Time),
    reserved: nullable(Time),
    assigner: Type.Object({ orgId: MaybeText, shortName: MaybeText }),
    references: References,
    affected: Affected,
    problemTypes: ProblemTypes,
    tags: Texts,
    rejection: Rejection,
    adp: nullable(Type.Object({ cwes: Texts, cvss: nullable(Cvss), ssvc: Ssvc })),
  },
  { description: "What the CVE List record alone says" },
);

export const Canonical = Type.Object(
  {
    id: Text,
    availability: Availability,
    state: Text,
    title: MaybeText,
    description: MaybeText,
    publishedAt: nullable(Time),
    publishedAtSource: MaybeText,
    updatedAt: nullable(Time),
    severity: Severity,
    cvssScore: nullable(Score),
    cvssVersion: nullable(CvssVersion),
    cvssVector: MaybeText,
    cvssSource: nullable(Author),
    scores: Type.Array(Type.Composite([Cvss, Type.Object({ seenIn: Text })])),
    cwes: Type.Array(Type.Object({ id: Text, name: MaybeText, sources: Type.Array(Author) })),
    conflicts: Type.Array(
      Type.Object({ field: oneOf(["severity", "cwe"]), source: Author, chosen: Texts, stated: Texts }),
    ),
    ssvc: Ssvc,
    rejection: Rejection,
    tags: Texts,
    aliases: Texts,
    sources: Texts,
  },
  { description: "The verdict across all sources" },
);

export const AdvisorySummary = Type.Object({
  id: Text,
  summary: MaybeText,
  severity: Severity,
  cvss: nullable(Cvss),
  published: nullable(Time),
  modified: nullable(Time),
  withdrawn: nullable(Time),
  aliases: Texts,
  packages: Type.Array(Type.Object({ ecosystem: Text, name: Text })),
  totalPackages: Count,
});

export const Nvd = Type.Object({
  id: Text,
  vulnStatus: MaybeText,
  published: nullable(Time),
  lastModified: nullable(Time),
  description: MaybeText,
  severity: Severity,
  cvss: nullable(Cvss),
  cwes: Texts,
});

export const Kev = Type.Object({
  vendorProject: Text,
  product: Text,
  vulnerabilityName: Text,
  dateAdded: Text,
  dueDate: Text,
  requiredAction: Text,
  knownRansomwareCampaignUse: oneOf(["Known", "Unknown"]),
});

const Probability = Type.Number({ minimum: 0, maximum: 1 });
export const Epss = Type.Object({
  epss: Probability,
  percentile: nullable(Probability),
  date: Type.String({ format: "date" }),
});

export const Status = Type.Object({
  type: Text,
  label: Text,
  note: Text,
  confidence: Text,
  nvdPresent: Type.Boolean(),
});

export const PastBasis = oneOf(["observed", "upstream_history"]);

export const EpssPoint = Type.Object({
  ...Epss.properties,
  basis: PastBasis,
  model: MaybeText,
  modelChanged: Type.Optional(Type.Boolean({ description: "The point before it came from another model" })),
});

/** A version of a record in an upstream's own repository. A null hash means that the commit removed it. */
export const ArchivedRevision = Type.Object({
  source: Text,
  recordId: Text,
  archive: Text,
  commit: Text,
  url: MaybeText,
  committedAt: Time,
  hash: nullable(Hash),
});

export const HistorySnapshot = Type.Object({
  timestamp: Time,
  generation: Count,
  backfilled: Type.Boolean(),
  changeType: oneOf(CHANGE_TYPES),
  hash: Hash,
  severity: Severity,
  cvssScore: nullable(Score),
  cvssVersion: nullable(CvssVersion),
  cvssSource: nullable(Author),
  state: Text,
  availability: Availability,
  kevListed: Type.Boolean(),
  sources: Texts,
  changes: Type.Optional(FieldChanges),
  basis: PastBasis,
  revisions: Type.Optional(Type.Array(ArchivedRevision)),
});
