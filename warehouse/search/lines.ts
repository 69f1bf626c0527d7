/**
 * Holds many short strings in one buffer. As a JavaScript string they would take two bytes for each letter, and the
 * heap would grow with them.
 */
export class Lines {
  private readonly starts: Uint32Array;

  constructor(private readonly joined: Buffer) {
    const starts = [0];
    for (let at = 0; at < joined.length; at++) if (joined[at] === 0x0a) starts.push(at + 1);
    this.starts = Uint32Array.from(starts);
  }

  get count(): number {
    return this.starts.length - 1;
  }

  at(index: number): string {
    return this.joined.toString("utf8", this.starts[index], (this.starts[index + 1] ?? 0) - 1);
  }

  /** Returns the index of the first line that does not sort before `text`. The lines must be sorted. */
  firstAtLeast(text: string): number {
    let low = 0;
    let high = this.count;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.at(middle) < text) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
