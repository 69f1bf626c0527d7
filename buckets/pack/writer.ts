import { crc32 } from "node:zlib";
import { SpoolFile } from "../storage/spool-file.js";
import { deflate } from "./deflate.js";
import {
  DEFLATED,
  ENCODING_AT,
  ENTRY_HEADER_BYTES,
  FOOTER_AT,
  FOOTER_BYTES,
  KEY_LENGTH_AT,
  keyHash,
  MAGIC,
  PLAIN,
  TOMBSTONE,
} from "./format.js";
import { IndexWriter } from "./index-writer.js";

/** Shorter values are stored as they are, because starting zlib costs more than it saves. */
const MIN_BYTES_TO_DEFLATE = 200;

/** Writes one pack. The caller never gives one key two different values. */
export class PackWriter {
  private readonly file: SpoolFile;
  private readonly index = new IndexWriter();

  readonly dictionary: Buffer;

  constructor(
    readonly path: string,
    dictionary = "",
  ) {
    this.file = new SpoolFile(path);
    this.dictionary = Buffer.from(dictionary);
  }

  /** The number of entries so far, tombstones included. */
  get size(): number {
    return this.index.size;
  }

  /** The bytes of the entries so far. */
  get bytes(): number {
    return this.file.length;
  }

  /** Adds a value, and compresses it unless it is short. */
  put(key: string, value: Buffer | string): void {
    const bytes = typeof value === "string" ? Buffer.from(value) : value;
    if (bytes.length < MIN_BYTES_TO_DEFLATE) this.add(key, PLAIN, bytes);
    else this.add(key, DEFLATED, deflate(bytes, this.dictionary));
  }

  /** Adds a value without compressing it. This suits values that are many, short and often rewritten. */
  putPlain(key: string, value: Buffer | string): void {
    this.add(key, PLAIN, typeof value === "string" ? Buffer.from(value) : value);
  }

  /** Adds a tombstone, which hides the key's value in older packs. */
  delete(key: string): void {
    this.add(key, TOMBSTONE, Buffer.alloc(0));
  }

  /** Takes over an entry of a pack that has the same dictionary, without unpacking it. */
  copy(key: string, entry: Buffer): void {
    this.index.add(keyHash(key), this.file.length, entry.length);
    this.file.append(entry);
  }

  /** Writes the index, the dictionary and the footer. The pack cannot be read before this. */
  finish(): void {
    const tail = Buffer.concat([...this.index.sortedColumns(), this.dictionary]);
    const footer = Buffer.alloc(FOOTER_BYTES);
    footer.writeDoubleLE(this.file.length, FOOTER_AT.indexOffset);
    footer.writeUInt32LE(this.size, FOOTER_AT.count);
    footer.writeUInt32LE(this.dictionary.length, FOOTER_AT.dictionaryLength);
    footer.writeUInt32LE(crc32(tail), FOOTER_AT.checksum);
    footer.write(MAGIC, FOOTER_AT.magic);
    this.file.append(tail);
    this.file.append(footer);
    this.file.flush();
  }

  private add(key: string, encoding: number, value: Buffer): void {
    const keyBytes = Buffer.byteLength(key);
    const entry = Buffer.allocUnsafe(ENTRY_HEADER_BYTES + keyBytes + value.length);
    entry[ENCODING_AT] = encoding;
    entry.writeUInt16LE(keyBytes, KEY_LENGTH_AT);
    entry.write(key, ENTRY_HEADER_BYTES);
    value.copy(entry, ENTRY_HEADER_BYTES + keyBytes);
    entry.writeUInt32LE(crc32(entry.subarray(ENCODING_AT)), 0);
    this.copy(key, entry);
  }
}
