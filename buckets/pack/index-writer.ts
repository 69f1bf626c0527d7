/** Collects a pack's index. It uses one typed array, because an object for each of a million entries fills the heap. */
export class IndexWriter {
  size = 0;
  /** Three numbers for each entry: its key's hash, its offset and its length. */
  private numbers = new Float64Array(3 * 256);

  add(hash: number, offset: number, length: number): void {
    const at = 3 * this.size++;
    if (at === this.numbers.length) {
      const grown = new Float64Array(2 * at);
      grown.set(this.numbers);
      this.numbers = grown;
    }
    this.numbers[at] = hash;
    this.numbers[at + 1] = offset;
    this.numbers[at + 2] = length;
  }

  /** Returns the offsets, the lengths and the hashes as the format stores them: each in the order of the hashes. */
  sortedColumns(): Uint8Array[] {
    const { numbers, size } = this;
    // Each number holds a hash in its upper half and the entry's place in its lower, so that the native sort can be used.
    const sorted = new BigUint64Array(size);
    const halves = new Uint32Array(sorted.buffer);
    for (let entry = 0; entry < size; entry++) {
      halves[2 * entry] = entry;
      halves[2 * entry + 1] = numbers[3 * entry] ?? 0;
    }
    sorted.sort();

    const offsets = new Float64Array(size);
    const lengths = new Uint32Array(size);
    const hashes = new Uint32Array(size);
    for (let rank = 0; rank < size; rank++) {
      const at = 3 * (halves[2 * rank] ?? 0);
      hashes[rank] = numbers[at] ?? 0;
      offsets[rank] = numbers[at + 1] ?? 0;
      lengths[rank] = numbers[at + 2] ?? 0;
    }
    return [offsets, lengths, hashes].map((column) => new Uint8Array(column.buffer));
  }
}
