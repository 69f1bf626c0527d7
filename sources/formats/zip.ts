// Reads by the central directory, with one synchronous inflate per entry. The zip libraries either hold the whole
// archive in memory or open a stream per entry, which is several times slower on many small files.
import { closeSync, createReadStream, createWriteStream, fstatSync, openSync, readSync } from "node:fs";
import { PassThrough } from "node:stream";
import { pipeline } from "node:stream/promises";
import { crc32, createInflateRaw, inflateRawSync } from "node:zlib";
import { codeOf, messageOf } from "../../domain/common/errors.js";
import { BadDownload, rejectEmptyOrHtml } from "../errors.js";
import type { RawRecord } from "./raw-record.js";

/** One file of an archive, as the central directory describes it. */
export interface Member {
  path: string;
  crc: number;
  size: number;
  packedSize: number;
  method: number;
  /** The position of its local header. */
  offset: number;
  /** Its Unix mode, or 0. */
  mode: number;
}

const END_RECORD = Buffer.from("PK\x05\x06", "latin1");
const ZIP64_LOCATOR = 0x07064b50;
const DIRECTORY_ENTRY = 0x02014b50;
const LOCAL_HEADER = 0x04034b50;
const IN_ZIP64_FIELD = 0xffffffff;
const STORED = 0;
const DEFLATE = 8;

const END_RECORD_BYTES = 22;
const ZIP64_LOCATOR_BYTES = 20;
const ZIP64_END_RECORD_BYTES = 56;
const DIRECTORY_ENTRY_BYTES = 46;
const LOCAL_HEADER_BYTES = 30;
const MAX_COMMENT_BYTES = 0xffff;
/** An entry's name, extra field and comment each have a length of 16 bits. */
const MAX_DIRECTORY_ENTRY_BYTES = DIRECTORY_ENTRY_BYTES + 3 * 0xffff;
const READ_AHEAD_BYTES = 64 << 10;
const DIRECTORY_WINDOW_BYTES = 1 << 20;
const ZIP64_EXTRA_FIELD = 1;
const MADE_ON_UNIX = 3;

const MAX_MEMBER_BYTES = 64 << 20;
const MAX_EXTRACTED_BYTES = 16 * 2 ** 30;

/**
 * Returns a JSON file's name without folder and extension. Returns undefined for other files, and for names with a
 * leading dot, which are the resource forks that macOS adds.
 */
const recordName = (path: string): string | undefined => /(?:^|[/\\])([^/\\.][^/\\]*)\.json$/i.exec(path)?.[1];

export class ZipArchive {
  /** How many members it has. */
  readonly count: number;
  private readonly size: number;
  private window: { start: number; bytes: Buffer } = { start: 0, bytes: Buffer.alloc(0) };
  private readonly directory: { start: number; length: number };

  private constructor(
    private readonly name: string,
    private readonly path: string,
    private readonly descriptor: number,
  ) {
    this.size = fstatSync(descriptor).size;
    try {
      const head = this.read(0, Math.min(this.size, 512));
      rejectEmptyOrHtml(this.name, head);
      const { statedCount, ...directory } = this.readEndRecord(head);
      this.directory = directory;
      this.count = this.countMembers(head, statedCount);
    } catch (error) {
      throw error instanceof RangeError ? this.damaged("its directory cannot be read") : error;
    }
  }

  /** Opens the archive at `path` for as long as `use` runs. `name` is what messages call it. */
  static async with<T>(name: string, path: string, use: (archive: ZipArchive) => Promise<T> | T): Promise<T> {
    const descriptor = openSync(path, "r");
    try {
      return await use(new ZipArchive(name, path, descriptor));
    } finally {
      closeSync(descriptor);
    }
  }

  /** Returns the first member whose path matches a pattern. */
  find(pattern: RegExp): Member | undefined {
    for (const member of this.members()) if (pattern.test(member.path)) return member;
    return undefined;
  }

  /** Returns the JSON files whose names pass `wanted`, as records named without folder and extension. */
  records(wanted: (name: string) => boolean = () => true): Iterable<RawRecord> & { count: number } {
    return { count: this.count, [Symbol.iterator]: () => this.readRecords(wanted) };
  }

  private *readRecords(wanted: (name: string) => boolean): Generator<RawRecord> {
    for (const member of this.members()) {
      const name = recordName(member.path);
      // The directory has no checksum, so a corrupt name there could hide a record. The local header repeats the name.
      if (name === undefined && member.size > 0 && recordName(this.readLocalPath(member)) !== undefined)
        throw this.damaged(`${member.path} has another name than the directory says`);
      if (name === undefined || !wanted(name)) continue;
      yield { name, fingerprint: `${member.crc}:${member.size}`, bytes: () => this.content(member) };
    }
  }

  /**
   * Reads and verifies a member. Throws a `RangeError` for one that is merely too large, and `BadDownload` for a
   * damaged archive.
   */
  content(member: Member): Buffer {
    if (member.size > MAX_MEMBER_BYTES) throw new RangeError(`it is larger than ${MAX_MEMBER_BYTES >> 20} MiB`);
    const packed = this.readAhead(this.readDataStart(member), member.packedSize);
    let content = packed;
    try {
      const outputBytes = Math.max(64, member.size + 1);
      if (member.method === DEFLATE)
        content = inflateRawSync(packed, { chunkSize: outputBytes, maxOutputLength: outputBytes });
    } catch (error) {
      throw this.damaged(`${member.path}: ${messageOf(error)}`);
    }
    if (content.length !== member.size || crc32(content) !== member.crc)
      throw this.damaged(`${member.path} fails its checksum`);
    return content;
  }

  /** Streams a member that may not fit in memory to a file. */
  async extract(member: Member, to: string): Promise<void> {
    if (member.packedSize === 0) throw new BadDownload(`${member.path} in ${this.name} is empty`);
    const start = this.readDataStart(member);
    const limit = Math.min(member.size, MAX_EXTRACTED_BYTES);
    const overrun = this.damaged(`${member.path} unpacks past its limit`);
    let crc = 0;
    let bytes = 0;
    await pipeline(
      createReadStream(this.path, { start, end: start + member.packedSize - 1, highWaterMark: 1 << 20 }),
      member.method === DEFLATE ? createInflateRaw({ chunkSize: 1 << 20 }) : new PassThrough(),
      async function* (chunks: AsyncIterable<Buffer>) {
        for await (const chunk of chunks) {
          bytes += chunk.length;
          if (bytes > limit) throw overrun;
          crc = crc32(chunk, crc);
          yield chunk;
        }
      },
      createWriteStream(to),
    ).catch((error: unknown) => {
      throw codeOf(error)?.startsWith("Z_") ? this.damaged(`${member.path}: ${messageOf(error)}`) : error;
    });
    if (crc !== member.crc) throw this.damaged(`${member.path} fails its checksum`);
  }

  /** Goes through the directory once, so that damage to it is found before any member is used. */
  private countMembers(head: Buffer, statedCount: number): number {
    const members = this.members();
    let count = 0;
    while (!members.next().done) count++;

    const hasLostAll = count === 0 && head.readUInt32LE(0) === LOCAL_HEADER;
    const hasWrongCount = statedCount !== 0xffff && statedCount !== count % 0x10000;
    if (hasLostAll || hasWrongCount) throw this.damaged("its directory lacks entries");
    return count;
  }

  /** Reads where the central directory lies, and how many entries it is said to have, from the end of the file. */
  private readEndRecord(head: Buffer): { start: number; length: number; statedCount: number } {
    const tailBytes = Math.min(this.size, ZIP64_LOCATOR_BYTES + END_RECORD_BYTES + MAX_COMMENT_BYTES);
    const tail = this.read(this.size - tailBytes, tailBytes);
    const end = tail.lastIndexOf(END_RECORD);
    if (end < 0 || end + END_RECORD_BYTES > tail.length) {
      const isZip = head.toString("latin1", 0, 2) === "PK";
      throw new BadDownload(`${this.name} is ${isZip ? "cut short: the zip has no directory" : "not a zip file"}`);
    }
    const statedCount = tail.readUInt16LE(end + 10);
    const locator = end - ZIP64_LOCATOR_BYTES;
    const isZip64 = locator >= 0 && tail.readUInt32LE(locator) === ZIP64_LOCATOR;
    if (!isZip64) return { start: tail.readUInt32LE(end + 16), length: tail.readUInt32LE(end + 12), statedCount };
    const record = this.read(Number(tail.readBigUInt64LE(locator + 8)), ZIP64_END_RECORD_BYTES);
    return { start: Number(record.readBigUInt64LE(48)), length: Number(record.readBigUInt64LE(40)), statedCount };
  }

  /**
   * Yields the entries until the directory's bytes end. The stated count is no guide: some writers wrap it at 65,536.
   * The directory is read a window at a time, because that of a million files takes 100 MB.
   */
  *members(): Generator<Member, void> {
    const end = this.directory.start + this.directory.length;
    let start = this.directory.start;
    while (start < end) {
      const window = this.read(start, Math.min(end - start, DIRECTORY_WINDOW_BYTES + MAX_DIRECTORY_ENTRY_BYTES));
      let at = 0;
      while (at < Math.min(window.length, DIRECTORY_WINDOW_BYTES)) {
        if (window.readUInt32LE(at) !== DIRECTORY_ENTRY) throw this.damaged("its directory cannot be read");
        const { member, next } = parseDirectoryEntry(window, at);
        yield member;
        at = next;
      }
      start += at;
    }
  }

  /** Reads a member's path from its local header. */
  private readLocalPath({ offset }: Member): string {
    const pathBytes = this.read(offset, LOCAL_HEADER_BYTES).readUInt16LE(26);
    return this.read(offset + LOCAL_HEADER_BYTES, pathBytes).toString();
  }

  /** Reads a member's local header, and returns the position at which its compressed bytes start. */
  private readDataStart(member: Member): number {
    if (member.method !== STORED && member.method !== DEFLATE) {
      throw new BadDownload(`${this.name} uses compression method ${member.method}; only deflate is supported`);
    }
    const header = this.readAhead(member.offset, LOCAL_HEADER_BYTES);
    if (header.readUInt32LE(0) !== LOCAL_HEADER) throw this.damaged(`${member.path} is not where the directory says`);
    return member.offset + LOCAL_HEADER_BYTES + header.readUInt16LE(26) + header.readUInt16LE(28);
  }

  /** Reads through a window, because members are mostly small and read in order, and a system call costs more than one. */
  private readAhead(position: number, length: number): Buffer {
    const { start, bytes } = this.window;
    if (position >= start && position + length <= start + bytes.length)
      return bytes.subarray(position - start, position - start + length);
    const ahead = Math.max(length, Math.min(READ_AHEAD_BYTES, this.size - position));
    this.window = { start: position, bytes: this.read(position, ahead) };
    return this.window.bytes.subarray(0, length);
  }

  private read(position: number, length: number): Buffer {
    if (position + length > this.size) throw new BadDownload(`${this.name} is cut short`);
    const bytes = Buffer.allocUnsafe(length);
    if (readSync(this.descriptor, bytes, 0, length, position) !== length)
      throw new BadDownload(`${this.name} is cut short`);
    return bytes;
  }

  private damaged(how: string): BadDownload {
    return new BadDownload(`${this.name} is damaged: ${how}`);
  }
}

/** Parses the entry that starts at `at`, and returns it with the start of the next. */
function parseDirectoryEntry(directory: Buffer, at: number): { member: Member; next: number } {
  const pathStart = at + DIRECTORY_ENTRY_BYTES;
  const extraStart = pathStart + directory.readUInt16LE(at + 28);
  const commentStart = extraStart + directory.readUInt16LE(at + 30);
  const member = {
    path: directory.toString("utf8", pathStart, extraStart),
    method: directory.readUInt16LE(at + 10),
    crc: directory.readUInt32LE(at + 16),
    packedSize: directory.readUInt32LE(at + 20),
    size: directory.readUInt32LE(at + 24),
    offset: directory.readUInt32LE(at + 42),
    mode: directory[at + 5] === MADE_ON_UNIX ? directory.readUInt16LE(at + 40) : 0,
  };
  if (commentStart > extraStart) applyZip64Field(member, directory.subarray(extraStart, commentStart));
  return { member, next: commentStart + directory.readUInt16LE(at + 32) };
}

/** Takes the values that did not fit in 32 bits from the ZIP64 extra field. */
function applyZip64Field(member: Member, extra: Buffer): void {
  for (let at = 0; at + 4 <= extra.length; at += 4 + extra.readUInt16LE(at + 2)) {
    if (extra.readUInt16LE(at) !== ZIP64_EXTRA_FIELD) continue;
    let next = at + 4;
    for (const field of ["size", "packedSize", "offset"] as const) {
      if (member[field] !== IN_ZIP64_FIELD) continue;
      member[field] = Number(extra.readBigUInt64LE(next));
      next += 8;
    }
  }
}
