import { messageOf } from "../../domain/common/errors.js";
import { BadDownload } from "../errors.js";

const [QUOTE, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');
const MAX_ITEM_BYTES = 64 << 20;

/**
 * Cuts the objects of one top-level array, or object, out of a JSON document as it streams by, without parsing them.
 * A streaming parser takes more than twice as long as this followed by `JSON.parse`.
 */
export class ArraySplitter {
  private depth = 0;
  private inString = false;
  /** Whether the previous chunk ended with a backslash inside a string. */
  private escaped = false;
  /** Whether the position is inside the wanted member. */
  private inMember = false;
  /** Whether the wanted member has been seen at all. */
  private foundMember = false;
  /** The last string of the top-level object, which before a `[` or `{` is that member's name. */
  private lastName = "";
  /** The bytes of an item that began in an earlier chunk. */
  private pieces: Buffer[] = [];
  /** The bytes of the last string directly inside the wanted member, which in an object is the next item's key. */
  private lastKey: Buffer[] = [];
  private readonly keys: string[] = [];

  constructor(
    private readonly name: string,
    private readonly member: string,
  ) {}

  /**
   * Takes the next chunk, and returns the items that end in it. Depth 1 is inside the document, depth 2 inside one of
   * its members, and depth 3 inside an item.
   */
  push(chunk: Buffer): Buffer[] {
    const items: Buffer[] = [];
    let itemStart = this.inMember && this.depth > 2 ? 0 : -1;
    for (let at = 0; at < chunk.length; at++) {
      if (this.inString) {
        at = this.skipString(chunk, at);
        continue;
      }
      const byte = chunk[at];
      if (byte === QUOTE) {
        this.inString = true;
        if (this.depth === 1) this.lastName = "";
        if (this.depth === 2) this.lastKey = [];
      } else if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
        this.depth++;
        if (this.depth === 2 && this.lastName === this.member) {
          this.inMember = true;
          this.foundMember = true;
        }
        if (this.depth === 3 && this.inMember) {
          itemStart = at;
          if (this.lastKey.length > 0) this.keys.push(Buffer.concat(this.lastKey.splice(0)).toString());
        }
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) {
        this.depth--;
        if (this.depth === 1) this.inMember = false;
        if (this.depth === 2 && this.inMember) {
          const last = chunk.subarray(itemStart, at + 1);
          items.push(this.pieces.length === 0 ? last : Buffer.concat([...this.pieces.splice(0), last]));
          itemStart = -1;
        }
      }
    }
    if (itemStart >= 0) this.keepPiece(chunk.subarray(itemStart));
    return items;
  }

  /** Returns the keys of the next `count` items that `push` gave. Items have keys when the member is an object. */
  takeKeys(count: number): string[] {
    try {
      return this.keys.splice(0, count).map((key) => (key.includes("\\") ? String(JSON.parse(`"${key}"`)) : key));
    } catch (error) {
      throw new BadDownload(`${this.name} has a key that is not JSON: ${messageOf(error)}`);
    }
  }

  /** Throws when the document was cut short, or did not have the wanted member. */
  end(): void {
    if (this.depth !== 0 || this.inString) throw new BadDownload(`${this.name} is cut short`);
    if (!this.foundMember) throw new BadDownload(`${this.name} has no "${this.member}" list`);
  }

  /** Returns the position of the closing quote, or the end of the chunk. It also notes names and keys on the way. */
  private skipString(chunk: Buffer, from: number): number {
    let at = this.escaped ? from + 1 : from;
    while (at < chunk.length && chunk[at] !== QUOTE) at += chunk[at] === BACKSLASH ? 2 : 1;
    this.escaped = at > chunk.length;
    this.inString = at >= chunk.length;
    if (this.depth === 1 && this.lastName.length <= this.member.length)
      this.lastName += chunk.toString("latin1", from, at);
    if (this.depth === 2 && this.inMember && this.lastKey.length < 1000) this.lastKey.push(chunk.subarray(from, at));
    return at;
  }

  /** Keeps the start of an item until a later chunk ends it. */
  private keepPiece(piece: Buffer): void {
    this.pieces.push(piece);
    if (this.pieces.reduce((bytes, { length }) => bytes + length, 0) > MAX_ITEM_BYTES) {
      throw new BadDownload(`${this.name} has an item of more than ${MAX_ITEM_BYTES >> 20} MiB`);
    }
  }
}
