// The types of the claims: what each kind of upstream record says, in terms that do not depend on its format.
import type { Span } from "../cve/spans.js";
import type { Cpe } from "../matching/cpe/cpe.js";
import type { Author, Score } from "./cvss.js";
import type { Severity } from "./severity.js";
import type { VendorStatement, VendorStatus } from "./fix-state.js";

export interface Reference {
  url: string;
  name: string | null;
  tags: string[];
}

export interface Weakness {
  id: string;
  name: string | null;
  author: Author;
}

export interface VulnerabilityClaim {
  id: string;
  title: string | null;
  description: string | null;
  publishedAt: string | null;
  updatedAt: string | null;
  scores: Score[];
  weaknesses: Weakness[];
  references: Reference[];
}

export interface ProductVersion {
  version: string | null;
  status: string | null;
  lessThan?: string;
  lessThanOrEqual?: string;
  /** True when the range starts just above `version`. Only NVD can say this. */
  startExcluded?: true;
  versionType?: string;
  changes?: { at: string | null; status: string | null }[];
}

export interface Product {
  vendor: string | null;
  product: string | null;
  packageName?: string;
  collectionURL?: string;
  repo?: string;
  defaultStatus?: string;
  platforms?: string[];
  versions: ProductVersion[];
  cpes: string[];
  /**
   * True when NVD names it only after the first configuration, where it lists the products that ship the flawed one.
   */
  listedLater?: true;
}

/** One criterion of a configuration: a CPE, with the range of its versions if it has one. */
export interface CpeMatch extends Omit<Span, "exact" | "endsWithSeries"> {
  cpe: Cpe;
  /** False for a platform that the vulnerable product must run on. */
  vulnerable: boolean;
}

export interface CpeNode {
  /** Whether all of its parts must hold. Otherwise one is enough. */
  isAnd: boolean;
  negate: boolean;
  matches: CpeMatch[];
}

/** One set of products, in NVD's terms, that has the flaw. */
export interface CpeConfiguration extends Omit<CpeNode, "matches"> {
  nodes: CpeNode[];
}

export interface Ssvc {
  exploitation: string | null;
  automatable: string | null;
  technicalImpact: string | null;
  timestamp: string | null;
}

export interface Rejection {
  reason: string | null;
  date: string | null;
  consultIds: string[];
}

export interface CveListClaim extends VulnerabilityClaim {
  state: string;
  reservedAt: string | null;
  assigner: { orgId: string | null; shortName: string | null };
  rejection: Rejection | null;
  replacedBy: string[];
  tags: string[];
  affected: Product[];
  problemTypes: { cweId: string | null; description: string | null }[];
  hasAdp: boolean;
  /** The products that the ADP (Authorized Data Publisher) names, often where the CNA names none. */
  adpAffected: Product[];
  /** The CNA's own CPE configurations. */
  configurations: CpeConfiguration[];
  capecs: { id: string; name: string | null }[];
  /** The CNA's advice, which often names the fixed versions in words. */
  solution: string | null;
  /** When the CNA says that the flaw became public. */
  publicAt: string | null;
  ssvc: Ssvc | null;
}

export interface NvdClaim extends VulnerabilityClaim {
  /** The applications that its CPE configurations call vulnerable. */
  products: Product[];
  configurations: CpeConfiguration[];
  status: string | null;
}

export interface Advisory extends VulnerabilityClaim {
  /** The database that issued it. */
  provider: string;
  /** For a vendor's own advisory, the vendor. */
  publisher?: string;
  /** What it says about each of the vendor's products, where those need not be packages. */
  statements?: VendorStatement[];
  withdrawnAt: string | null;
  /** The publisher's rating in words, which some records give in place of a score. */
  rating: Severity | null;
  aliases: string[];
  upstream: string[];
  related: string[];
  affected: AffectedEntry[];
  /** True when an entry of `affected` had to be left out, because its package could not be identified. */
  hasUnnamedEntry?: true;
}

export interface AffectedRange {
  type: string;
  events: [kind: string, version: string][];
  /** Where the range ends if its events leave it open, such as `< 0.19.5`. GitHub states this when it knows no fix. */
  lastKnownAffected?: string;
}

/** A binary package that a distribution builds from an entry's source package. */
export interface Binary {
  name: string;
  version: string | null;
}

export interface AffectedEntry {
  /** The ecosystem with its release, such as `Debian:12`. */
  ecosystem: string;
  name: string;
  ranges: AffectedRange[];
  versions: string[];
  /** The provider's own word for how serious the flaw is in this package, such as `unimportant`. */
  rating?: string;
  /** The one processor architecture that the entry is about. */
  arch?: string;
  /** The RPM module streams that it is about, such as `nginx:1.20`. */
  modules?: string[];
  /** The notice's CVEs that concern this entry, if the notice says which. */
  cves?: string[];
  binaries?: Binary[];
  /** The vendor's word on an entry without a fix. One that is `not_affected` has no ranges. */
  fixState?: Exclude<VendorStatus, "fixed">;
  /** Why it is not affected, in the words of VEX. */
  justification?: string;
  /** Set when part of its ranges or versions could not be read, so that it cannot clear a version. */
  malformed?: true;
}

export interface KevEntry {
  id: string;
  vendorProject: string;
  product: string;
  vulnerabilityName: string;
  dateAdded: string;
  dueDate: string;
  shortDescription: string;
  requiredAction: string;
  knownRansomwareCampaignUse: "Known" | "Unknown";
  notes: string;
  cwes: string[];
}

export interface CweEntry {
  id: string;
  kind: "weakness" | "category" | "view";
  name: string;
  status: string | null;
  description: string;
}
