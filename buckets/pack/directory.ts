const [NONE, SEVERAL] = [0, 255];

/** Says which of many packs can hold a key hash, with one read of memory instead of one for each. */
export class Directory<T extends { file: { hashes: Uint32Array } }> {
  /** By a hash's top bits: NONE, SEVERAL, or the one pack's place, counted from 1. */
  private readonly places: Uint8Array;
  private readonly shift: number;
  private readonly answers: (readonly T[])[];

  constructor(private readonly packs: readonly T[]) {
    const count = packs.reduce((total, { file }) => total + file.hashes.length, 1);
    this.shift = Math.max(4, Math.clz32(count) - 2);
    this.places = new Uint8Array(2 ** (32 - this.shift));
    this.answers = [[], ...packs.slice(0, SEVERAL - 1).map((pack) => [pack])];
    for (const [at, { file }] of packs.entries()) {
      const place = Math.min(at + 1, SEVERAL);
      for (const hash of file.hashes) {
        const held = this.places[hash >>> this.shift];
        this.places[hash >>> this.shift] = held === NONE || held === place ? place : SEVERAL;
      }
    }
  }

  /** In the order given. */
  candidates(hash: number): readonly T[] {
    return this.answers[this.places[hash >>> this.shift] ?? SEVERAL] ?? this.packs;
  }
}
