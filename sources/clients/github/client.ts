// The one way to GitHub's REST API. Requests go one after another, and a refusal holds all of them back until it has passed.
import { LRUCache } from "lru-cache";
import { type JsonObject, object } from "../../../domain/common/json.js";
import { iso, MINUTE, SECOND } from "../../../domain/common/time.js";
import { Unreachable } from "../../errors.js";
import { parseJsonFile } from "../../formats/json.js";
import type { Fetcher } from "../../http/fetcher.js";

export interface GitHubReply {
  status: number;
  body: unknown;
  /** The next page's path. */
  next: string | null;
}

export interface GitHubRequest {
  method?: "POST" | "PATCH";
  body?: object;
  /** Error statuses that are an answer. */
  answersOn?: number[];
}

export class GitHubLimited extends Unreachable {}

const TIMEOUT = 20 * SECOND;
const MAX_WAITING = 100;

export class GitHub {
  private queue: Promise<unknown> = Promise.resolve();
  private waiting = 0;
  private refusals = 0;
  /** By budget: `core`, `search`, or `all` for a secondary limit. */
  private readonly blockedUntil = new Map<string, number>();
  private readonly tagged = new LRUCache<string, { etag: string; reply: GitHubReply }>({ maxSize: 16 << 20 });

  constructor(
    private readonly fetcher: Fetcher,
    private readonly base: string,
    readonly token: string | null,
  ) {}

  async ask(path: string, request: GitHubRequest = {}): Promise<GitHubReply> {
    if (this.waiting >= MAX_WAITING) throw new GitHubLimited("too many requests to GitHub are waiting");
    this.waiting++;
    const turn = this.queue.then(() => this.send(path, request)).finally(() => this.waiting--);
    this.queue = turn.catch(() => undefined);
    return turn;
  }

  async get(path: string): Promise<JsonObject> {
    return object((await this.ask(path)).body);
  }

  private async send(path: string, { method, body, answersOn = [] }: GitHubRequest): Promise<GitHubReply> {
    const budget = path.startsWith("/search/") ? "search" : "core";
    const until = Math.max(this.blockedUntil.get(budget) ?? 0, this.blockedUntil.get("all") ?? 0);
    if (until > Date.now()) throw this.limited(until);
    const known = method ? undefined : this.tagged.get(path);
    const headers = {
      accept: "application/vnd.github+json",
      "x-github-api-version": "2022-11-28",
      ...(this.token !== null && { authorization: `Bearer ${this.token}` }),
      ...(known && { "if-none-match": known.etag }),
    };
    const answer = await this.fetcher.once(this.base + path, {
      method,
      headers,
      body: body && JSON.stringify(body),
      timeout: TIMEOUT,
    });
    const { status, header } = answer;
    const spent = header("x-ratelimit-remaining") === "0";
    if (spent) this.blockedUntil.set(budget, Number(header("x-ratelimit-reset")) * SECOND || Date.now() + MINUTE);
    const retryAfter = Number(header("retry-after")) * SECOND;
    if (
      status === 429 ||
      (status === 403 && (spent || retryAfter > 0 || /rate limit|abuse/i.test(answer.body.toString())))
    ) {
      if (retryAfter > 0 || !spent)
        this.blockedUntil.set("all", Date.now() + (retryAfter || MINUTE * 2 ** Math.min(5, this.refusals++)));
      throw this.limited(Math.max(Date.now(), ...this.blockedUntil.values()));
    }
    this.refusals = 0;
    if (status === 304 && known) return known.reply;
    if (status >= 300 && !answersOn.includes(status)) throw new Unreachable(`GitHub answered HTTP ${status}`);
    // Even an answering error has to be JSON, since any proxy can say 404.
    const reply = { status, body: parseJsonFile("GitHub's answer", answer.body), next: this.nextPage(header("link")) };
    const etag = header("etag");
    if (etag !== undefined && status === 200 && !method)
      this.tagged.set(path, { etag, reply }, { size: answer.body.length + 1 });
    return reply;
  }

  /** Only the path is taken, so that the token never goes to another host. */
  private nextPage(link: string | undefined): string | null {
    const url = /<([^>]+)>;\s*rel="next"/.exec(link ?? "")?.[1];
    if (url === undefined) return null;
    const { pathname, search } = new URL(url, this.base);
    return pathname.replace(new URL(this.base).pathname.replace(/\/$/, ""), "") + search;
  }

  private limited(until: number): GitHubLimited {
    return new GitHubLimited(
      `GitHub's rate limit is used up until ${iso(until).slice(0, 16)}Z${this.token === null ? "; --github-token raises it" : ""}`,
    );
  }
}
