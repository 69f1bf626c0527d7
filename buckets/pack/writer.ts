import { crc32 } from "node:zlib";
import { SpoolFile } from "../storage/spool-file.js";
import { deflate } from "./deflate.js";
import { DEFLATED, ENTRY_HEADER_BYTES, FOOTER_BYTES, keyHash, MAGIC, PLAIN, TOMBSTONE } from "./format.js";

/** Below this, starting zlib costs more than it saves. */
const WORTH_DEFLATING = 200;

/** Writes one pack. The caller gives each key once. */
export class PackWriter {
  private readonly file: SpoolFile;
  private readonly entries: { hash: number; offset: number; length: number }[] = [];

  readonly dictionary: Buffer;

  constructor(
    readonly path: string,
    dictionary = "",
  ) {
    this.file = new SpoolFile(path);
    this.dictionary = Buffer.from(dictionary);
  }

  get size(): number {
    return this.entries.length;
  }

  put(key: string, value: Buffer | string): void {
    const bytes = typeof value === "string" ? Buffer.from(value) : value;
    if (bytes.length < WORTH_DEFLATING) this.add(key, PLAIN, bytes);
    else this.add(key, DEFLATED, deflate(bytes, this.dictionary));
  }

  /** For values that are many, short and often written anew. */
  putPlain(key: string, value: Buffer | string): void {
    this.add(key, PLAIN, typeof value === "string" ? Buffer.from(value) : value);
  }

  delete(key: string): void {
    this.add(key, TOMBSTONE, Buffer.alloc(0));
  }

  /** Takes over an entry of a pack that has the same dictionary, without unpacking it. */
  copy(key: string, entry: Buffer): void {
    this.entries.push({ hash: keyHash(key), offset: this.file.length, length: entry.length });
    this.file.append(entry);
  }

  finish(): void {
    const entries = this.entries.sort((a, b) => a.hash - b.hash);
    const columns = [
      Float64Array.from(entries, ({ offset }) => offset),
      Uint32Array.from(entries, ({ length }) => length),
      Uint32Array.from(entries, ({ hash }) => hash),
    ];
    const tail = Buffer.concat([...columns.map((column) => new Uint8Array(column.buffer)), this.dictionary]);
    const footer = Buffer.alloc(FOOTER_BYTES);
    footer.writeDoubleLE(this.file.length, 0);
    footer.writeUInt32LE(entries.length, 8);
    footer.writeUInt32LE(this.dictionary.length, 12);
    footer.writeUInt32LE(crc32(tail), 16);
    footer.write(MAGIC, 20);
    this.file.append(tail);
    this.file.append(footer);
    this.file.flush();
  }

  private add(key: string, encoding: number, value: Buffer): void {
    const keyBytes = Buffer.byteLength(key);
    const entry = Buffer.allocUnsafe(ENTRY_HEADER_BYTES + keyBytes + value.length);
    entry[4] = encoding;
    entry.writeUInt16LE(keyBytes, 5);
    entry.write(key, ENTRY_HEADER_BYTES);
    value.copy(entry, ENTRY_HEADER_BYTES + keyBytes);
    entry.writeUInt32LE(crc32(entry.subarray(4)), 0);
    this.copy(key, entry);
  }
}
