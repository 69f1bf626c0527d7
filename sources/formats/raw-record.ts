/** One record of a download, before it is unpacked or parsed. */
export interface RawRecord {
  /** The record's id, as far as it is known without parsing. */
  name: string;
  /** Tells unchanged bytes without unpacking them. */
  fingerprint?: string;
  bytes(): Buffer;
  /** Why it must be quarantined whatever it holds, such as a signature that does not match. */
  problem?: string;
}
