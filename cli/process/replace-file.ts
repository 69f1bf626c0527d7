import { rename, rm, writeFile } from "node:fs/promises";
import { resolve } from "node:path";

/** `fill` writes a draft, so a failure leaves the old file, and whoever has that open keeps reading it. */
export async function replaceFile<T>(path: string, fill: (draft: string) => Promise<T>): Promise<T> {
  const draft = `${resolve(path)}.${process.pid}.draft`;
  try {
    // A folder that cannot be written to is named before any long work.
    await writeFile(draft, "").then(() => rm(draft));
    const result = await fill(draft);
    await rename(draft, path);
    return result;
  } finally {
    await rm(draft, { force: true });
  }
}
