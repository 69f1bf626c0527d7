// The cells of the shared memory.
const DONE = 0;
const TOTAL = 1;
const CANCELLED = 2;

/** Holds a job's progress and cancellation in shared memory, so that neither waits for a busy thread's event loop. */
export class SharedProgress {
  private readonly cells: Int32Array;

  constructor(readonly memory = new SharedArrayBuffer(12)) {
    this.cells = new Int32Array(memory);
  }

  /** Records how far the job is. Throws if it was cancelled, which is how a busy job is stopped. */
  readonly report = (done: number, total = 0): void => {
    if (this.cancelled) throw new Error("The job was cancelled.");
    this.cells[DONE] = done;
    this.cells[TOTAL] = total;
  };

  get position(): { done: number; total: number } {
    return { done: Atomics.load(this.cells, DONE), total: Atomics.load(this.cells, TOTAL) };
  }

  get cancelled(): boolean {
    return Atomics.load(this.cells, CANCELLED) === 1;
  }

  cancel(): void {
    Atomics.store(this.cells, CANCELLED, 1);
  }
}
