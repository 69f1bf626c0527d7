// A pack is an immutable file of values by key. All numbers are little-endian.
//
//   entries     each: u32 CRC-32 of the rest · u8 encoding · u16 key length · key · value
//   index       f64 offset × n · u32 length × n · u32 key hash × n, all in order of key hash
//   dictionary  the preset dictionary of the deflated values
//   footer      f64 index offset · u32 n · u32 dictionary length · u32 CRC-32 of index and dictionary · magic

export const MAGIC = "VLP1";
export const FOOTER_BYTES = 24;
export const ENTRY_HEADER_BYTES = 7;
export const INDEX_BYTES_PER_ENTRY = 16;

// Where the fields of an entry's header start. The checksum is at 0.
export const ENCODING_AT = 4;
export const KEY_LENGTH_AT = 5;

// Where the fields of the footer start.
export const FOOTER_AT = { indexOffset: 0, count: 8, dictionaryLength: 12, checksum: 16, magic: 20 } as const;

// The encodings of an entry.
export const PLAIN = 0;
export const DEFLATED = 1;
/** Marks a deleted key, and so hides its value in older packs. */
export const TOMBSTONE = 2;

/** Hashes a key by FNV-1a over UTF-16 code units, with MurmurHash3's final mix so that the high bits are even too. */
export function keyHash(key: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

export function keyOfEntry(entry: Buffer): string {
  return entry.toString("utf8", ENTRY_HEADER_BYTES, ENTRY_HEADER_BYTES + entry.readUInt16LE(KEY_LENGTH_AT));
}

export function isTombstone(entry: Buffer): boolean {
  return entry[ENCODING_AT] === TOMBSTONE;
}
