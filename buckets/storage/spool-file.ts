import { appendFileSync } from "node:fs";

const BATCH_BYTES = 1 << 20;

/** A file written in batches. It holds no descriptor, so abandoning it after an error leaks nothing. */
export class SpoolFile {
  /** The number of bytes appended so far, including those that are not yet on disk. */
  length = 0;
  private flushed = 0;
  private waiting: Buffer[] = [];

  constructor(readonly path: string) {}

  append(bytes: Buffer): void {
    this.waiting.push(bytes);
    this.length += bytes.length;
    if (this.length - this.flushed >= BATCH_BYTES) this.flush();
  }

  flush(): void {
    appendFileSync(this.path, Buffer.concat(this.waiting));
    this.waiting = [];
    this.flushed = this.length;
  }
}
