import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { link, mkdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { codeOf, NotLoaded } from "../../domain/common/errors.js";
import { decodeText } from "../../domain/common/text.js";
import type { Bucket } from "../storage/bucket.js";
import { unlessMissing } from "../storage/directory.js";
import { PrivateDocument } from "./document.js";

/** Signs a list of texts with the store's secret. */
export type Signer = (...parts: string[]) => Buffer;

const MIN_SECRET_LENGTH = 32;

/** Returns the document that holds a signature of a fixed text, by which the store's secret is recognised. */
const checkDocument = (bucket: Bucket) =>
  new PrivateDocument<string>(bucket, "secret-check", (value) => (typeof value === "string" ? null : "it is not text"));

/** Reads a secret from its file. Returns an empty text when there is no such file. */
export async function readSecretFile(path: string): Promise<string> {
  const bytes = await unlessMissing(readFile(path));
  return bytes === null ? "" : decodeText(bytes).trim();
}

/** Writes a secret to a file that only its owner can read. A file that already exists is left as it is. */
export async function createSecretFile(path: string, secret: string): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, `${secret}\n`, { mode: 0o600, flush: true });
  try {
    await link(draft, path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    await rm(draft);
  }
}

/** Reads the secret and checks that it is this store's. Returns null when the store has never needed one. */
export async function storedSecret(path: string, bucket: Bucket): Promise<string | null> {
  const storedCheck = await checkDocument(bucket).read();
  if (storedCheck === null) return null;
  await openSecret(path, bucket);
  return readSecretFile(path);
}

/**
 * Returns a signer for the secret behind link tokens and webhook keys, and creates the secret on first use.
 * The secret lives outside the bucket, so that the bucket alone lets nobody act as a subscriber. The bucket holds a
 * check of it, since a machine with another secret would send links that do not work.
 */
export async function openSecret(path: string, bucket: Bucket): Promise<Signer> {
  const check = checkDocument(bucket);
  const file = await unlessMissing(stat(path));
  const isFirstUse = file === null && (await check.read()) === null;
  if (isFirstUse) await createSecretFile(path, randomBytes(32).toString("hex"));

  const secret = await readSecretFile(path);
  if (secret.length < MIN_SECRET_LENGTH) {
    throw new NotLoaded(
      `The file of --secret-file is missing, or has under ${MIN_SECRET_LENGTH} characters. ` +
        "It must hold this store's link secret.",
    );
  }
  const sign: Signer = (...parts) => createHmac("sha256", secret).update(parts.join("\n")).digest();
  const ownCheck = sign("check").toString("hex");
  const storedCheck = await check.update((stored) => (stored === null ? ownCheck : undefined));
  if (storedCheck !== ownCheck)
    throw new NotLoaded("The file of --secret-file holds another secret than the one that this store was set up with.");
  return sign;
}

/** Returns a function that opens the secret on its first call, and tries again after a failure. */
export function lazySecret(path: string, bucket: Bucket): () => Promise<Signer> {
  let sign: Signer | undefined;
  return async () => {
    sign ??= await openSecret(path, bucket);
    return sign;
  };
}
