import { resolve } from "node:path";
import { readLatestManifest } from "../../buckets/generations/generations.js";
import { copyStore } from "../../buckets/maintenance/back-up.js";
import { createSecretFile, readSecretFile, storedSecret } from "../../buckets/private/secret.js";
import { Refusal } from "../../domain/common/errors.js";
import { counted, mebibytes } from "../../domain/common/text.js";
import { openStore } from "../../features/schema.js";
import type { Settings } from "../settings/settings.js";
import { secretFileOf, storeSettings } from "../settings/wiring.js";
import { progress, say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

/** Returns the settings for a back-up's folder. It is laid out as a data directory, so --data can read it too. */
function backupSettings(settings: Settings, folder: string): Settings {
  return { ...settings, data: resolve(folder), bucket: null, "secret-file": null };
}

/** Writes the link secret to a file, unless that holds it already. Refuses to overwrite another secret. */
async function copySecret(secret: string | null, file: string): Promise<void> {
  const existing = await readSecretFile(file);
  if (secret === null || existing === secret) return;
  if (existing !== "") throw new Refusal(`${file} holds another link secret, which would be lost. Move it away first.`);
  await createSecretFile(file, secret);
}

/** Copies a store with its link secret, and reports on it in a sentence that starts with `verb`. */
async function copy(source: Settings, target: Settings, verb: string): Promise<number> {
  const from = await openStore(storeSettings(source));
  const to = await openStore(storeSettings(target));
  if (from.bucket.location === to.bucket.location) throw new Refusal(`${to.bucket.location} is the store itself.`);
  const secret = await storedSecret(secretFileOf(source), from.bucket);
  await copySecret(secret, secretFileOf(target));
  const copied = await copyStore(from, to, (count, total) => progress(`Copied ${count} of ${total} files`));
  const { generation, files, bytes, privateDocuments } = copied;
  const newFiles = `${counted(files, "new file")} (${mebibytes(bytes)})`;
  const privateState = counted(privateDocuments, "private document") + (secret === null ? "" : " and the link secret");
  if (source.format === "json") sayJson({ ...copied, secret: secret !== null });
  else say(`${verb} generation ${generation} to ${to.bucket.location}: ${newFiles}, ${privateState}.`);
  return 0;
}

export const backup: Run = (settings, [folder = ""]) => copy(settings, backupSettings(settings, folder), "Backed up");

export const restore: Run = async (settings, [folder = ""]) => {
  const { bucket } = await openStore(storeSettings(settings));
  const { generation } = await readLatestManifest(bucket);
  if (generation > 0) throw new Refusal(`${bucket.location} is not empty. Restore into a new --data or --bucket.`);
  return copy(backupSettings(settings, folder), settings, "Restored");
};
