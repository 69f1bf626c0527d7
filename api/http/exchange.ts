import type { ServerResponse } from "node:http";
import type { MemoryBudget, Reservation } from "./memory-budget.js";

/** What long work needs to know about the request that it is for. */
export interface Exchange {
  /** Aborts when the client has left. */
  readonly signal: AbortSignal;
  readonly memory: Reservation;
}

/** The exchange of one HTTP request. Its parts are made on first use, because most requests need neither. */
export class HttpExchange implements Exchange {
  private reservation: Reservation | undefined;

  constructor(
    private readonly response: ServerResponse,
    private readonly budget: MemoryBudget,
  ) {}

  get signal(): AbortSignal {
    const controller = new AbortController();
    this.whenClosed(() => controller.abort());
    return controller.signal;
  }

  get memory(): Reservation {
    return (this.reservation ??= this.budget.reserve());
  }

  /** Says that the work is over. The memory is released once the answer has been sent too. */
  end(): void {
    const { reservation } = this;
    if (reservation) this.whenClosed(() => reservation.release());
  }

  private whenClosed(act: () => void): void {
    if (this.response.closed) act();
    else this.response.once("close", act);
  }
}
