// What a download gives, whether it is of a local file or over HTTP.

/** What tells one version of a file from another. */
export interface FileVersion {
  sha256: string;
  etag?: string;
  lastModified?: string;
}

/** Lets a download resume from the bytes that are already at its path. */
export interface Resumption {
  /** The ETag or modification time of the version that those bytes belong to. */
  validator?: string;
  /** Is called when `validator` has changed, before any byte is written. */
  save?: () => Promise<void>;
}

export type Download =
  { kind: "absent" } | { kind: "unchanged"; stamp: FileVersion } | { kind: "found"; path: string; stamp: FileVersion };

export type ProbeResult = "absent" | "unchanged" | "changed";

/** The first bytes of a file, or all of them. The hash in its stamp is that of these bytes. */
export interface FileStart {
  bytes: Buffer;
  isWhole: boolean;
  stamp: FileVersion;
}
