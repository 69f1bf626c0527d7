// A claim is what one record says, in terms that do not depend on its source's format. Datasets are built from claims,
// so a new source of a known kind of claim needs no change outside its own folder.
import type { TrackerIssue } from "../nixpkgs/issues.js";
import type { Advisory, CveListClaim, CweEntry, KevEntry, NvdClaim } from "./claims.js";
import type { ExploitEntry } from "./exploits.js";
import type { SupportedProduct } from "../coverage/end-of-life.js";

/** Each kind of claim, with what a claim of that kind holds. */
export interface ClaimTypes {
  /** Which versions of which packages have a flaw. */
  advisory: Advisory;
  /** A CVE as its numbering authority describes it. */
  cveRecord: CveListClaim;
  /** A second party's scores and affected products for a CVE. */
  cveAnalysis: NvdClaim;
  /** That a CVE has been exploited in the wild. */
  knownExploited: KevEntry;
  /** That exploit code for some CVEs is public. */
  exploits: ExploitEntry;
  /** That a distribution is tracking some CVEs. */
  issue: TrackerIssue;
  /** The text of such an issue, which only the search index needs. */
  issueText: string;
  /** The definition of a class of weakness. */
  weakness: CweEntry;
  /** The date of a day's exploitation scores. The scores themselves are a file of their own. */
  scoreDay: string;
  /** When each release of a product stops getting security fixes. */
  supportedProduct: SupportedProduct;
}

export type ClaimKind = keyof ClaimTypes;

export interface ClaimOptions {
  /** Allows the reader to leave out an advisory's lists of versions, which are most of a record. */
  brief?: boolean;
}

/**
 * A source's reader for each kind of claim that its records make. A reader never throws, because it is given only
 * records that the source's `identify` has accepted.
 */
export type ClaimReaders = { [Kind in ClaimKind]?: (record: unknown, options: ClaimOptions) => ClaimTypes[Kind] };
