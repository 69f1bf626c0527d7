// Bounds the memory that requests in progress hold: bodies that are arriving or waiting, and answers that are being sent.
import { ApiError } from "./errors.js";

/** A request that holds no more than this is never refused, so that large ones cannot keep small ones out. */
const FREE_BYTES = 128 << 10;
const ORDINARY_BYTES = 8 << 20;
/** All requests together may hold this much, and the large ones among them three quarters of it. */
const TOTAL_BYTES = 256 << 20;
const LARGE_SHARE = 0.75;

/** One request's part of the budget. */
export interface Reservation {
  /** Raises what the request holds to `bytes`, or throws a 503. */
  growTo(bytes: number): void;
  release(): void;
}

export class MemoryBudget {
  private held = 0;

  constructor(private readonly totalBytes = TOTAL_BYTES) {}

  reserve(): Reservation {
    let own = 0;
    return {
      growTo: (bytes) => {
        if (bytes <= Math.max(own, FREE_BYTES)) return;
        const limit = bytes > ORDINARY_BYTES ? this.totalBytes * LARGE_SHARE : this.totalBytes;
        const others = this.held - own;
        // A request on its own is always let through, since waiting would not help it.
        if (others > 0 && others + bytes > limit) throw this.busy();
        this.held = others + bytes;
        own = bytes;
      },
      release: () => {
        this.held -= own;
        own = 0;
      },
    };
  }

  private busy(): ApiError {
    const message = `Large uploads and answers in progress have used up the ${this.totalBytes >> 20} MiB that they share`;
    return new ApiError(503, message, { code: "BUSY" }, { "Retry-After": "5" });
  }
}
