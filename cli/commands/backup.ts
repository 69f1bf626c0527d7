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

/** A back-up is laid out as a data directory, so every command can read it with --data. */
const placeOf = (settings: Settings, folder: string): Settings => ({
  ...settings,
  data: resolve(folder),
  bucket: null,
  "secret-file": null,
});

async function copy(source: Settings, target: Settings, done: string): Promise<number> {
  const [from, to] = [await openStore(storeSettings(source)), await openStore(storeSettings(target))];
  if (from.bucket.location === to.bucket.location) throw new Refusal(`${to.bucket.location} is the store itself.`);
  const secret = await storedSecret(secretFileOf(source), from.bucket);
  const held = await readSecretFile(secretFileOf(target));
  if (secret !== null && held !== "" && held !== secret)
    throw new Refusal(`${secretFileOf(target)} holds another link secret, which would be lost. Move it away first.`);
  if (secret !== null && held === "") await createSecretFile(secretFileOf(target), secret);
  const copied = await copyStore(from, to, (count, total) => progress(`Copied ${count} of ${total} files`));
  const { generation, files, bytes, privateDocuments } = copied;
  if (source.format === "json") sayJson({ ...copied, secret: secret !== null });
  else
    say(
      `${done} generation ${generation} to ${to.bucket.location}: ${counted(files, "new file")} (${mebibytes(bytes)}), ${counted(privateDocuments, "private document")}${secret === null ? "" : " and the link secret"}.`,
    );
  return 0;
}

export const backup: Run = (settings, [folder = ""]) => copy(settings, placeOf(settings, folder), "Backed up");

export const restore: Run = async (settings, [folder = ""]) => {
  const { bucket } = await openStore(storeSettings(settings));
  if ((await readLatestManifest(bucket)).generation > 0)
    throw new Refusal(`${bucket.location} is not empty. Restore into a new --data or --bucket.`);
  return copy(placeOf(settings, folder), settings, "Restored");
};
