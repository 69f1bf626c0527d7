const NONE = 0;
const SEVERAL = 255;

/** Says which of many packs can hold a key hash, with one read of memory instead of one for each. */
export class PackDirectory<T extends { file: { hashes: Uint32Array } }> {
  /** For each value of a hash's top bits: NONE, SEVERAL, or the number of the only pack with such a hash, from 1. */
  private readonly packNumbers: Uint8Array;
  private readonly shift: number;
  /** The result of `candidates` for NONE and for each pack's number, made once so that a look-up allocates nothing. */
  private readonly candidateLists: (readonly T[])[];

  constructor(private readonly packs: readonly T[]) {
    const hashCount = packs.reduce((total, { file }) => total + file.hashes.length, 1);
    this.shift = Math.max(4, Math.clz32(hashCount) - 2);
    this.packNumbers = new Uint8Array(2 ** (32 - this.shift));
    this.candidateLists = [[], ...packs.slice(0, SEVERAL - 1).map((pack) => [pack])];
    for (const [at, { file }] of packs.entries()) {
      const packNumber = Math.min(at + 1, SEVERAL);
      for (const hash of file.hashes) {
        const previous = this.packNumbers[hash >>> this.shift];
        this.packNumbers[hash >>> this.shift] = previous === NONE || previous === packNumber ? packNumber : SEVERAL;
      }
    }
  }

  /** Returns the packs that may hold a key with this hash, in the order in which they were given. */
  candidates(hash: number): readonly T[] {
    return this.candidateLists[this.packNumbers[hash >>> this.shift] ?? SEVERAL] ?? this.packs;
  }
}
