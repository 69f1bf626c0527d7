// The one way to GitHub's REST API. Requests are sent one after another. Once GitHub reports a rate limit, the requests
// that it covers fail without being sent until it has passed.
import { LRUCache } from "lru-cache";
import { type JsonObject, object } from "../../../domain/common/json.js";
import { iso, MINUTE, SECOND } from "../../../domain/common/time.js";
import { Unreachable } from "../../errors.js";
import { parseJsonFile } from "../../formats/json.js";
import type { Fetcher } from "../../http/fetcher.js";
import type { SingleReply } from "../../http/http.js";

export interface GitHubReply {
  status: number;
  body: unknown;
  /** The path of the next page, if there is one. */
  next: string | null;
}

export interface GitHubRequest {
  method?: "POST" | "PATCH";
  body?: object;
  /** The error statuses that are returned as an answer instead of being thrown. */
  answersOn?: number[];
}

/** A request was refused because of a rate limit, or because too many requests are waiting. */
export class GitHubLimited extends Unreachable {}

const TIMEOUT = 20 * SECOND;
const MAX_WAITING = 100;

export class GitHub {
  /** How many requests GitHub last said were left in its hour. */
  remaining = Infinity;
  private queue: Promise<unknown> = Promise.resolve();
  private waiting = 0;
  /** Counts the consecutive secondary limits that named no wait. Each doubles the back-off. */
  private refusals = 0;
  /** When requests may be sent again, by budget: `core`, `search`, or `all` for a secondary limit. */
  private readonly blockedUntil = new Map<string, number>();
  /** The replies that came with an ETag, by path, for conditional requests. */
  private readonly cachedReplies = new LRUCache<string, { etag: string; reply: GitHubReply }>({ maxSize: 16 << 20 });

  constructor(
    private readonly fetcher: Fetcher,
    private readonly base: string,
    readonly token: string | null,
  ) {}

  /** Queues a request, and returns its reply. Throws for an error status that is not in `answersOn`. */
  async ask(path: string, request: GitHubRequest = {}): Promise<GitHubReply> {
    if (this.waiting >= MAX_WAITING) throw new GitHubLimited("too many requests to GitHub are waiting");
    this.waiting++;
    const turn = this.queue.then(() => this.send(path, request)).finally(() => this.waiting--);
    this.queue = turn.catch(() => undefined);
    return turn;
  }

  /** Fetches a JSON object. */
  async get(path: string): Promise<JsonObject> {
    const { body } = await this.ask(path);
    return object(body);
  }

  private async send(path: string, { method, body, answersOn = [] }: GitHubRequest): Promise<GitHubReply> {
    const budget = path.startsWith("/search/") ? "search" : "core";
    const until = Math.max(this.blockedUntil.get(budget) ?? 0, this.blockedUntil.get("all") ?? 0);
    if (until > Date.now()) throw this.rateLimitError(until);
    const cached = method ? undefined : this.cachedReplies.get(path);
    const headers = {
      accept: "application/vnd.github+json",
      "x-github-api-version": "2022-11-28",
      ...(this.token !== null && { authorization: `Bearer ${this.token}` }),
      ...(cached && { "if-none-match": cached.etag }),
    };
    const answer = await this.fetcher.once(this.base + path, {
      method,
      headers,
      body: body && JSON.stringify(body),
      timeout: TIMEOUT,
    });
    const { status, header } = answer;
    this.checkRateLimit(answer, budget);
    if (status === 304 && cached) return cached.reply;
    if (status >= 300 && !answersOn.includes(status)) throw new Unreachable(`GitHub answered HTTP ${status}`);
    // Even an error status in `answersOn` has to come with JSON, since any proxy can say 404.
    const reply = { status, body: parseJsonFile("GitHub's answer", answer.body), next: this.nextPage(header("link")) };
    const etag = header("etag");
    if (etag !== undefined && status === 200 && !method)
      this.cachedReplies.set(path, { etag, reply }, { size: answer.body.length + 1 });
    return reply;
  }

  /** Notes the rate limits that a reply reports, and throws when the request itself was refused by one. */
  private checkRateLimit({ status, header, body }: SingleReply, budget: string): void {
    const remaining = header("x-ratelimit-remaining");
    if (remaining !== undefined && budget === "core") this.remaining = Number(remaining);
    const isUsedUp = remaining === "0";
    if (isUsedUp) {
      const resetAt = Number(header("x-ratelimit-reset")) * SECOND;
      this.blockedUntil.set(budget, resetAt || Date.now() + MINUTE);
    }
    const retryAfter = Number(header("retry-after")) * SECOND;
    const isRefused =
      status === 429 || (status === 403 && (isUsedUp || retryAfter > 0 || /rate limit|abuse/i.test(body.toString())));
    if (!isRefused) {
      this.refusals = 0;
      return;
    }
    const isSecondaryLimit = retryAfter > 0 || !isUsedUp;
    if (isSecondaryLimit) this.blockedUntil.set("all", Date.now() + (retryAfter || this.nextBackOff()));
    throw this.rateLimitError(Math.max(Date.now(), ...this.blockedUntil.values()));
  }

  private nextBackOff(): number {
    const backOff = MINUTE * 2 ** Math.min(5, this.refusals);
    this.refusals++;
    return backOff;
  }

  /** Reads the next page from a `Link` header. Only its path is taken, so that the token never goes to another host. */
  private nextPage(link: string | undefined): string | null {
    const url = /<([^>]+)>;\s*rel="next"/.exec(link ?? "")?.[1];
    if (url === undefined) return null;
    const { pathname, search } = new URL(url, this.base);
    return pathname.replace(new URL(this.base).pathname.replace(/\/$/, ""), "") + search;
  }

  private rateLimitError(until: number): GitHubLimited {
    const hint = this.token === null ? "; --github-token raises it" : "";
    return new GitHubLimited(`GitHub's rate limit is used up until ${iso(until).slice(0, 16)}Z${hint}`);
  }
}
