import { LRUCache } from "lru-cache";
import { RequestFailed } from "../../domain/common/errors.js";
import { GitHub } from "../../sources/clients/github/client.js";
import { HYDRA_GAP } from "../../sources/clients/hydra.js";
import { REPOLOGY_GAP } from "../../sources/clients/repology.js";
import { BadDownload, Unreachable } from "../../sources/errors.js";
import { Fetcher } from "../../sources/http/fetcher.js";
import { Paced } from "../../sources/http/paced.js";
import { type Access, type Upstream, upstreamUrl } from "../../sources/upstreams.js";

export interface UpstreamSettings extends Omit<Access, "nvdApiKey"> {
  /** Upstream addresses that differ from the defaults. */
  urls: Record<string, string>;
}

/** Holds the clients for the upstreams that are asked while a request waits, and caches their answers. */
export class OnDemandUpstreams {
  readonly fetcher: Fetcher;
  readonly github: GitHub;
  readonly hydra: Paced;
  readonly repology: Paced;
  private readonly answers = new LRUCache<string, Promise<unknown>>({ max: 10_000 });

  constructor(private readonly settings: UpstreamSettings) {
    this.fetcher = new Fetcher({
      offline: settings.offline,
      mirror: null,
      pauseFactor: settings.pauseFactor,
      attempts: 1,
    });
    this.github = new GitHub(this.fetcher, this.url("github"), settings.githubToken);
    this.hydra = new Paced(this.fetcher, HYDRA_GAP * settings.pauseFactor, settings.contact);
    this.repology = new Paced(this.fetcher, REPOLOGY_GAP * settings.pauseFactor, settings.contact);
  }

  url(name: Upstream): string {
    return upstreamUrl(this.settings.urls, name);
  }

  /**
   * Runs `work`, and turns an upstream's failure into an error that names it. `fields` are added to the error's body.
   */
  async ask<T>(upstream: string, work: () => Promise<T>, fields: object = {}): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Unreachable || error instanceof BadDownload)) throw error;
      const kind = this.settings.offline ? "unavailable" : "upstream_failed";
      const message = `${upstream} could not be read: ${error.message}`;
      throw new RequestFailed(kind, message, { code: "SOURCE_UNAVAILABLE", upstream, ...fields });
    }
  }

  /**
   * Caches the result of `work` for `ttl` milliseconds. Unlike the response cache, this one is not emptied by a new
   * generation. A failure or an incomplete answer is not kept.
   */
  remember<T>(
    key: string,
    ttl: number,
    work: () => Promise<T>,
    isComplete: (answer: T) => boolean = () => true,
  ): Promise<T> {
    const cached = this.answers.get(key) as Promise<T> | undefined;
    if (cached) return cached;
    const pending = work();
    this.answers.set(key, pending, { ttl });
    pending.then(
      (answer) => isComplete(answer) || this.answers.delete(key),
      () => this.answers.delete(key),
    );
    return pending;
  }
}
