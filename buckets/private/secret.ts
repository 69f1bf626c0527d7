import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { link, mkdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { codeOf, NotLoaded } from "../../domain/common/errors.js";
import { decodeText } from "../../domain/common/text.js";
import type { Bucket } from "../storage/bucket.js";
import { unlessMissing } from "../storage/directory.js";
import { PrivateDocument } from "./document.js";

export type Signer = (...parts: string[]) => Buffer;

const SHORTEST = 32;

const checkDocument = (bucket: Bucket) =>
  new PrivateDocument<string>(bucket, "secret-check", (value) => (typeof value === "string" ? null : "it is not text"));

/** Empty when there is none. */
export async function readSecretFile(path: string): Promise<string> {
  return decodeText((await unlessMissing(readFile(path))) ?? Buffer.alloc(0)).trim();
}

/** A file that is there already stays. */
export async function createSecretFile(path: string, secret: string): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, `${secret}\n`, { mode: 0o600, flush: true });
  await link(draft, path)
    .catch((error: unknown) => codeOf(error) === "EEXIST" || Promise.reject(error as Error))
    .finally(() => rm(draft));
}

/** Null when the store has never needed one. */
export async function storedSecret(path: string, bucket: Bucket): Promise<string | null> {
  if ((await checkDocument(bucket).read()) === null) return null;
  await openSecret(path, bucket);
  return readSecretFile(path);
}

/**
 * The secret behind link tokens and webhook keys. It lives outside the bucket, so that the bucket alone lets nobody act as a subscriber.
 * The bucket holds a check of it, since a machine with another secret would send links that do not work.
 */
export async function openSecret(path: string, bucket: Bucket): Promise<Signer> {
  const check = checkDocument(bucket);
  if (!(await unlessMissing(stat(path))) && (await check.read()) === null)
    await createSecretFile(path, randomBytes(32).toString("hex"));
  const secret = await readSecretFile(path);
  if (secret.length < SHORTEST)
    throw new NotLoaded(
      `The file of --secret-file is missing, or has under ${SHORTEST} characters. It must hold this store's link secret.`,
    );
  const sign: Signer = (...parts) => createHmac("sha256", secret).update(parts.join("\n")).digest();
  const own = sign("check").toString("hex");
  if ((await check.update((held) => (held === null ? own : undefined))) !== own)
    throw new NotLoaded("The file of --secret-file holds another secret than the one that this store was set up with.");
  return sign;
}

/** Opens it on first use, and again after a failure. */
export function lazySecret(path: string, bucket: Bucket): () => Promise<Signer> {
  let sign: Signer | undefined;
  return async () => (sign ??= await openSecret(path, bucket));
}
