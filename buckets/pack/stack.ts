import { MINUTE } from "../../domain/common/time.js";
import { Directory } from "./directory.js";
import { PackFile } from "./file.js";
import { isTombstone, keyHash, keyOfEntry } from "./format.js";
import type { PackWriter } from "./writer.js";

interface Shared {
  file: PackFile;
  users: number;
  closing?: NodeJS.Timeout;
}

// Successive generations share most of their files, so an open file and its index outlive any one of them.
const shared = new Map<string, Shared>();

function acquire(path: string): Shared {
  const entry = shared.get(path) ?? { file: new PackFile(path), users: 0 };
  shared.set(path, entry);
  clearTimeout(entry.closing);
  entry.users++;
  return entry;
}

function release(entry: Shared): void {
  if (--entry.users > 0) return;
  entry.closing = setTimeout(() => {
    shared.delete(entry.file.path);
    entry.file.close();
  }, MINUTE).unref();
}

/** Making a directory reads every file's index, which pays only in a stack that is much used. */
const DIRECTORY_AFTER = 2000;
const FEW_FILES = 8;

/** A base pack and its deltas, read as one: the newest entry for a key wins. */
export class PackStack {
  private open: Shared[] | null;
  private directory: Directory<Shared> | undefined;
  private lookups = 0;

  constructor(pathsOldestFirst: readonly string[]) {
    this.open = pathsOldestFirst.map(acquire).reverse();
  }

  get(key: string): Buffer | null {
    const found = this.find(key);
    return found && found.file.valueOf(found.entry);
  }

  text(key: string): string | null {
    const found = this.find(key);
    return found && found.file.textOf(found.entry);
  }

  json(key: string): unknown {
    return JSON.parse(this.text(key) ?? "null");
  }

  *entries(): Generator<[key: string, value: Buffer]> {
    for (const { key, entry, file } of this.winners()) if (!isTombstone(entry)) yield [key, file.valueOf(entry)];
  }

  /** Tombstones may go only when no older pack remains beneath the result. */
  mergeInto(writer: PackWriter, tombstones: "keep" | "drop"): void {
    for (const { key, entry, file } of this.winners()) {
      if (isTombstone(entry)) {
        if (tombstones === "keep") writer.delete(key);
      } else if (file.dictionary.equals(writer.dictionary)) writer.copy(key, entry);
      else writer.put(key, file.valueOf(entry));
    }
  }

  close(): void {
    this.newestFirst.forEach(release);
    this.open = null;
  }

  // A read after closing must fail, not find nothing.
  private get newestFirst(): Shared[] {
    if (!this.open) throw new Error("This pack was closed.");
    return this.open;
  }

  private find(key: string): { file: PackFile; entry: Buffer } | null {
    const hash = keyHash(key);
    const files = this.newestFirst;
    if (++this.lookups === DIRECTORY_AFTER && files.length > FEW_FILES) this.directory = new Directory(files);
    for (const { file } of this.directory?.candidates(hash) ?? files) {
      const entry = file.find(key, hash);
      if (entry) return isTombstone(entry) ? null : { file, entry };
    }
    return null;
  }

  private *winners(): Generator<{ key: string; entry: Buffer; file: PackFile }> {
    const newer: PackFile[] = [];
    for (const { file } of this.newestFirst) {
      for (const entry of file.entries()) {
        const key = keyOfEntry(entry);
        const hash = keyHash(key);
        if (!newer.some((pack) => pack.find(key, hash))) yield { key, entry, file };
      }
      newer.push(file);
    }
  }
}
