// Fetches a provider's documents, and checks each against its hash and its signature.
import { hash } from "node:crypto";
import { posix } from "node:path";
import type { PublicKey } from "openpgp";
import { messageOf } from "../../domain/common/errors.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { decodeText } from "../../domain/common/text.js";
import { BadDownload } from "../errors.js";
import { MAX_DOCUMENT_BYTES } from "../formats/csaf.js";
import { type Fetcher, shortUrlName } from "../http/fetcher.js";
import type { RawRecord } from "../source.js";
import type { ListedDocument } from "./listing.js";
import { identifyDocument } from "./record.js";

export interface Downloaded {
  bytes: Buffer;
  /** Its hash and signature files, by their extensions. */
  sideFiles: Record<string, Buffer>;
  /** Why it cannot be trusted. */
  problem?: string;
}

const NOT_THERE = { absentOn: [403, 404] };
const ARMOURED_KEY = /-----BEGIN PGP PUBLIC KEY BLOCK-----[^]*?-----END PGP PUBLIC KEY BLOCK-----/g;

/** Returns the provider's keys as text. One that it names and that cannot be had is an error, except in a mirror. */
export async function fetchKeys(
  fetcher: Fetcher,
  urls: string[],
  { required }: { required: boolean },
): Promise<string[]> {
  const files = await mapConcurrently(urls, 2, async (url) => {
    const bytes = required ? await fetcher.require(url) : await fetcher.read(url);
    const blocks = decodeText(bytes ?? Buffer.of()).match(ARMOURED_KEY) ?? [];
    if (required && blocks.length === 0) throw new BadDownload(`${shortUrlName(url)} holds no OpenPGP key`);
    return [...blocks];
  });
  return files.flat();
}

export async function parseKeys(blocks: string[]): Promise<PublicKey[]> {
  if (blocks.length === 0) return [];
  const { readKeys } = await import("openpgp");
  const keys = await Promise.all(blocks.map((armoredKeys) => readKeys({ armoredKeys }))).catch((error: unknown) => {
    throw new BadDownload(`one of the provider's OpenPGP keys cannot be read: ${messageOf(error)}`);
  });
  return keys.flat().map((key) => key.toPublic());
}

/** Returns why a signature does not hold, or undefined if it does. */
async function checkSignature(
  bytes: Buffer,
  armoured: Buffer,
  verificationKeys: PublicKey[],
): Promise<string | undefined> {
  const { createMessage, readSignature, verify } = await import("openpgp");
  try {
    const signature = await readSignature({ armoredSignature: decodeText(armoured) });
    const message = await createMessage({ binary: bytes });
    await verify({ message, signature, verificationKeys, format: "binary", expectSigned: true });
    return undefined;
  } catch (error) {
    return `its signature does not hold: ${messageOf(error)}`;
  }
}

function checkHash(bytes: Buffer, file: Buffer): string | undefined {
  const stated = /\b([\da-f]{128}|[\da-f]{64})\b/i.exec(decodeText(file))?.[1]?.toLowerCase();
  if (stated === undefined) return "its hash file holds no hash";
  const algorithm = stated.length === 128 ? "sha512" : "sha256";
  return hash(algorithm, bytes) === stated ? undefined : `it does not match its ${algorithm.toUpperCase()} hash`;
}

export async function download(fetcher: Fetcher, document: ListedDocument, keys: PublicKey[]): Promise<Downloaded> {
  const { url, hashUrl, signatureUrl = `${url}.asc` } = document;
  const refusal = [url, hashUrl ?? url, signatureUrl].map((one) => fetcher.whyRefused(one)).find(Boolean);
  if (refusal) return { bytes: Buffer.of(), sideFiles: {}, problem: refusal };
  const bytes = await fetcher.read(url, { maxBytes: MAX_DOCUMENT_BYTES });
  if (!bytes) return { bytes: Buffer.of(), sideFiles: {}, problem: "the provider lists it, and does not have it" };

  const sideFiles: Downloaded["sideFiles"] = {};
  let problem: string | undefined;
  for (const candidate of hashUrl === undefined ? [`${url}.sha512`, `${url}.sha256`] : [hashUrl]) {
    const file = await fetcher.read(candidate, NOT_THERE);
    if (!file) continue;
    sideFiles[candidate.endsWith("256") ? "sha256" : "sha512"] = file;
    problem = checkHash(bytes, file);
    break;
  }
  const signature = keys.length > 0 ? await fetcher.read(signatureUrl, NOT_THERE) : null;
  if (signature) {
    sideFiles.asc = signature;
    problem ??= await checkSignature(bytes, signature, keys);
  }
  return { bytes, sideFiles, problem };
}

/** Returns a document's id if it can be read, so that a later good version takes it out of quarantine. */
function idIn(bytes: Buffer): string | undefined {
  try {
    return identifyDocument(JSON.parse(decodeText(bytes))).id;
  } catch {
    return undefined;
  }
}

export function asRecord({ url }: ListedDocument, { bytes, problem }: Downloaded): RawRecord {
  const fileName = posix
    .basename(new URL(url).pathname)
    .replace(/\.json$/i, "")
    .toUpperCase();
  return { name: (problem === undefined ? undefined : idIn(bytes)) ?? fileName, bytes: () => bytes, problem };
}
