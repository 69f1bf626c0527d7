import { codeOf, Refusal } from "../../domain/common/errors.js";

/** Object storage. Keys are `/`-separated. Any method throws when the store cannot be reached. */
export interface Bucket {
  /** Where it is, for people. */
  readonly location: string;
  /** Null only when the object is known not to exist. */
  read(key: string): Promise<Buffer | null>;
  /** Replaces the object whole. */
  write(key: string, body: Buffer): Promise<void>;
  /** The one atomic operation: of any number of callers, exactly one gets true. */
  create(key: string, body: Buffer): Promise<boolean>;
  /** Stores a finished local file under a key that was never used. */
  upload(key: string, path: string): Promise<void>;
  /** Makes an object readable on this machine, at `path` if possible, and says where. Null when it does not exist. */
  download(key: string, path: string): Promise<string | null>;
  /** The stored bytes, never a cached copy. Null when the object does not exist. */
  stream(key: string): Promise<AsyncIterable<Buffer> | null>;
  /** Everything below a prefix that ends in `/`, in key order. */
  list(prefix: string): Promise<Listed[]>;
  /** Succeeds for a missing object too. */
  remove(key: string): Promise<void>;
}

export interface Listed {
  key: string;
  bytes: number;
  modifiedAt: number;
}

export function checkKey(key: string): string {
  if (!/^[\w-][\w.-]*(\/[\w-][\w.-]*)*$/.test(key)) throw new Error(`Not an object key: ${JSON.stringify(key)}`);
  return key;
}

/** May pass, so it is worth a retry. */
export class BucketUnreachable extends Error {
  override readonly name = "BucketUnreachable";
}

/** Its message is enough for an operator: a refusal, or a fault of the bucket or the system. */
export function namesItsCause(error: unknown): boolean {
  return error instanceof Refusal || error instanceof BucketUnreachable || /^E[A-Z]+$/.test(codeOf(error) ?? "");
}
