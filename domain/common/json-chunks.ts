// Writes JSON as a list of byte chunks, because a large answer can be longer than the longest string. A list that occurs
// many times, such as the findings of a package's copies, is written once, and its chunks are repeated.

const CHUNK_CHARACTERS = 64 << 10;
/** A shorter list is cheaper to write again than to share. */
const LONG_LIST = 8;

const isLongList = (value: unknown): value is unknown[] => Array.isArray(value) && value.length >= LONG_LIST;

/** Whether a value is worth taking apart: it has a long list at most `depth` levels down. */
function holdsLongList(value: unknown, depth: number): value is object {
  if (typeof value !== "object" || value === null || "toJSON" in value) return false;
  if (isLongList(value)) return true;
  return depth > 0 && Object.values(value).some((member) => holdsLongList(member, depth - 1));
}

class ChunkWriter {
  private readonly chunks: Uint8Array[] = [];
  private text = "";
  /** The long lists that were met once. Those that were met twice have their chunks, for one level of nesting. */
  private readonly lists = new Map<unknown[], { level: number; chunks: Uint8Array[] } | null>();
  private readonly encoder = new TextEncoder();

  constructor(private readonly indent: number) {}

  /** Writes a value. `depth` says how far down to look for long lists. */
  write(value: unknown, level: number, depth: number): void {
    if (!holdsLongList(value, depth)) {
      const json = JSON.stringify(value ?? null, null, this.indent);
      this.append(this.indent > 0 ? json.replaceAll("\n", this.newLine(level)) : json);
    } else if (isLongList(value)) this.writeSharedList(value, level);
    else if (Array.isArray(value)) this.writeList(value, level, depth - 1);
    else this.writeObject(value, level, depth - 1);
  }

  finish(): Uint8Array[] {
    this.endChunk();
    return this.chunks;
  }

  private writeSharedList(list: unknown[], level: number): void {
    const known = this.lists.get(list);
    if (known === undefined) {
      this.lists.set(list, null);
      this.writeList(list, level, 1);
      return;
    }
    this.endChunk();
    if (known?.level === level) {
      for (const chunk of known.chunks) this.chunks.push(chunk);
      return;
    }
    const start = this.chunks.length;
    this.writeList(list, level, 1);
    this.endChunk();
    this.lists.set(list, { level, chunks: this.chunks.slice(start) });
  }

  private writeList(list: unknown[], level: number, depth: number): void {
    for (const [at, item] of list.entries()) {
      this.append((at === 0 ? "[" : ",") + this.newLine(level + 1));
      this.write(item, level + 1, depth);
    }
    this.append(`${this.newLine(level)}]`);
  }

  private writeObject(object: object, level: number, depth: number): void {
    const members = Object.entries(object).filter(([, value]) => value !== undefined);
    for (const [at, [name, value]] of members.entries()) {
      const colon = this.indent > 0 ? ": " : ":";
      this.append((at === 0 ? "{" : ",") + this.newLine(level + 1) + JSON.stringify(name) + colon);
      this.write(value, level + 1, depth);
    }
    this.append(`${this.newLine(level)}}`);
  }

  private newLine(level: number): string {
    return this.indent > 0 ? `\n${" ".repeat(level * this.indent)}` : "";
  }

  private append(text: string): void {
    this.text += text;
    if (this.text.length >= CHUNK_CHARACTERS) this.endChunk();
  }

  private endChunk(): void {
    if (this.text !== "") this.chunks.push(this.encoder.encode(this.text));
    this.text = "";
  }
}

/** This reaches the findings of a scan in its envelope, even if it has only a few components. */
const TOP_DEPTH = 4;

/** Returns the bytes of `JSON.stringify(value, null, indent)`. One chunk may be in the list many times. */
export function jsonChunks(value: unknown, indent = 0): Uint8Array[] {
  const writer = new ChunkWriter(indent);
  writer.write(value, 0, TOP_DEPTH);
  return writer.finish();
}

export function totalLength(chunks: Iterable<Uint8Array>): number {
  let length = 0;
  for (const chunk of chunks) length += chunk.length;
  return length;
}
