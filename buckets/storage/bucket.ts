import { codeOf, Refusal } from "../../domain/common/errors.js";

/** Object storage. Keys are `/`-separated. Any method throws when the store cannot be reached. */
export interface Bucket {
  /** The bucket's directory or `s3://` URL, as messages show it. */
  readonly location: string;
  /** Reads an object. Returns null only when the object is known not to exist. */
  read(key: string): Promise<Buffer | null>;
  /** Replaces the object whole. */
  write(key: string, body: Buffer): Promise<void>;
  /**
   * Writes an object unless it exists. This is the one atomic operation: of any number of callers, exactly one gets
   * true.
   */
  create(key: string, body: Buffer): Promise<boolean>;
  /** Stores a finished local file under a key that was never used. */
  upload(key: string, path: string): Promise<void>;
  /**
   * Makes an object readable on this machine, at `path` if possible. Returns its local path, or null when it does not
   * exist.
   */
  download(key: string, path: string): Promise<string | null>;
  /** Streams the stored bytes, never a cached copy. Returns null when the object does not exist. */
  stream(key: string): Promise<AsyncIterable<Buffer> | null>;
  /** Lists every object below a prefix that ends in `/`, in key order. */
  list(prefix: string): Promise<ListedObject[]>;
  /** Removes an object, and succeeds for a missing one too. */
  remove(key: string): Promise<void>;
}

export interface ListedObject {
  key: string;
  bytes: number;
  modifiedAt: number;
}

/** Returns the key, or throws for one that is not a relative path of plain names. */
export function checkKey(key: string): string {
  if (!/^[\w-][\w.-]*(\/[\w-][\w.-]*)*$/.test(key)) throw new Error(`Not an object key: ${JSON.stringify(key)}`);
  return key;
}

/** The bucket could not be used. The fault may be temporary, so it is worth a retry. */
export class BucketUnreachable extends Error {
  override readonly name = "BucketUnreachable";
}

/** Whether an error's message is enough for an operator: it is a refusal, or a fault of the bucket or the system. */
export function namesItsCause(error: unknown): boolean {
  return error instanceof Refusal || error instanceof BucketUnreachable || /^E[A-Z]+$/.test(codeOf(error) ?? "");
}
