import { MINUTE } from "../../domain/common/time.js";
import { PackDirectory } from "./directory.js";
import { PackFile } from "./file.js";
import { isTombstone, keyHash, keyOfEntry } from "./format.js";
import type { PackWriter } from "./writer.js";

interface OpenPack {
  file: PackFile;
  users: number;
  closing?: NodeJS.Timeout;
}

// Successive generations share most of their files, so an open file and its index outlive any one of them.
const openPacks = new Map<string, OpenPack>();

function acquire(path: string): OpenPack {
  const entry = openPacks.get(path) ?? { file: new PackFile(path), users: 0 };
  openPacks.set(path, entry);
  clearTimeout(entry.closing);
  entry.users++;
  return entry;
}

/** Closes a pack some time after its last user has released it, unless it is acquired again by then. */
function release(entry: OpenPack, keepOpenFor: number): void {
  entry.users--;
  if (entry.users > 0) return;
  entry.closing = setTimeout(() => {
    openPacks.delete(entry.file.path);
    entry.file.close();
  }, keepOpenFor).unref();
}

/** Building a `PackDirectory` reads every file's index, which pays only in a stack that is used a lot. */
const LOOKUPS_BEFORE_DIRECTORY = 2000;
/** A stack of at most this many files never gets a directory. */
const FEW_FILES = 8;

/** A base pack and its deltas, read as one: the newest entry for a key wins. */
export class PackStack {
  private packs: OpenPack[] | null;
  private directory: PackDirectory<OpenPack> | undefined;
  private lookups = 0;

  constructor(pathsOldestFirst: readonly string[]) {
    this.packs = pathsOldestFirst.map(acquire).reverse();
  }

  /** Returns a key's value, or null when the key is absent or deleted. `text` and `json` also decode it. */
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

  /** Yields every key that is not deleted, with its newest value. */
  *entries(): Generator<[key: string, value: Buffer]> {
    for (const { key, entry, file } of this.newestEntries()) if (!isTombstone(entry)) yield [key, file.valueOf(entry)];
  }

  /** Writes each key's newest entry. Tombstones may be dropped only when no older pack remains beneath the result. */
  mergeInto(writer: PackWriter, tombstones: "keep" | "drop"): void {
    for (const { key, entry, file } of this.newestEntries()) {
      if (isTombstone(entry)) {
        if (tombstones === "keep") writer.delete(key);
      } else if (file.dictionary.equals(writer.dictionary)) writer.copy(key, entry);
      else writer.put(key, file.valueOf(entry));
    }
  }

  /** Its files stay open for some milliseconds, in case the next stack has them too. */
  close(keepOpenFor = MINUTE): void {
    for (const pack of this.newestFirst) release(pack, keepOpenFor);
    this.packs = null;
  }

  /** Returns the packs. It throws after `close`, because a read must then fail rather than find nothing. */
  private get newestFirst(): OpenPack[] {
    if (!this.packs) throw new Error("This pack was closed.");
    return this.packs;
  }

  private find(key: string): { file: PackFile; entry: Buffer } | null {
    const hash = keyHash(key);
    const files = this.newestFirst;
    this.lookups++;
    if (this.lookups === LOOKUPS_BEFORE_DIRECTORY && files.length > FEW_FILES)
      this.directory = new PackDirectory(files);
    for (const { file } of this.directory?.candidates(hash) ?? files) {
      const entry = file.find(key, hash);
      if (entry) return isTombstone(entry) ? null : { file, entry };
    }
    return null;
  }

  /** Yields each key's newest entry, which may be a tombstone. */
  private *newestEntries(): Generator<{ key: string; entry: Buffer; file: PackFile }> {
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
