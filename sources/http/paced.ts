import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../domain/common/time.js";
import { Unreachable } from "../errors.js";
import type { Fetcher } from "./fetcher.js";
import type { SingleReply } from "./http.js";

const DEFAULT_HEADERS = {
  "user-agent": "vulnlake (self-hosted vulnerability intelligence)",
  accept: "application/json",
};

/** Spaces the requests to an upstream `gap` milliseconds apart, and refuses those that would queue for long. */
export class Paced {
  private nextAt = 0;

  constructor(
    private readonly fetcher: Fetcher,
    private readonly gap: number,
    private readonly contact: string | null,
  ) {}

  async get(url: string): Promise<SingleReply> {
    this.fetcher.permit(new URL(url));
    const wait = Math.max(0, this.nextAt - Date.now());
    if (wait > 30 * SECOND) throw new Unreachable("too many requests are waiting");
    this.nextAt = Date.now() + wait + this.gap;
    await sleep(wait);
    return this.fetcher.once(url, {
      headers: { ...DEFAULT_HEADERS, ...(this.contact !== null && { "user-agent": `vulnlake (+${this.contact})` }) },
      timeout: 20 * SECOND,
    });
  }
}
