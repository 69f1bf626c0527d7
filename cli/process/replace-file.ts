import { rename, rm, writeFile } from "node:fs/promises";
import { resolve } from "node:path";

/**
 * Has `fill` write a temporary file, and then renames that to `path`. So a failure leaves the old file in place, and
 * whoever has the old file open keeps reading it.
 */
export async function replaceFile<T>(path: string, fill: (draft: string) => Promise<T>): Promise<T> {
  const draft = `${resolve(path)}.${process.pid}.draft`;
  try {
    // Try the folder first, so that one that cannot be written to is reported before any long work.
    await writeFile(draft, "").then(() => rm(draft));
    const result = await fill(draft);
    await rename(draft, path);
    return result;
  } finally {
    await rm(draft, { force: true });
  }
}
