/** What a vendor has done about a flaw in one of its products. */
export const FIX_STATES = ["fixed", "not_fixed", "wont_fix", "deferred", "under_investigation"] as const;
export type FixState = (typeof FIX_STATES)[number];

export const VENDOR_STATUSES = [...FIX_STATES, "not_affected"] as const;
export type VendorStatus = (typeof VENDOR_STATUSES)[number];

export const STATUS_IN_WORDS: Record<VendorStatus, string> = {
  fixed: "fixed",
  not_fixed: "no fix known",
  wont_fix: "will not be fixed",
  deferred: "fix deferred",
  under_investigation: "under investigation",
  not_affected: "not affected",
};

/** What one vendor says about one CVE in one of its products. */
export interface VendorStatement {
  cve: string;
  product: string;
  /** The product's packages or components that it is about. */
  components: string[];
  status: VendorStatus;
  rating: string | null;
  /** The fixed version, or the vendor's advice. */
  fix: string | null;
}
