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

/** The upstreams that are asked on demand. */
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

  /** Turns an upstream's failure into an error that names it. `fields` join the error's body. */
  async ask<T>(upstream: string, work: () => Promise<T>, fields: object = {}): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Unreachable || error instanceof BadDownload)) throw error;
      throw new RequestFailed(
        this.settings.offline ? "unavailable" : "upstream_failed",
        `${upstream} could not be read: ${error.message}`,
        {
          code: "SOURCE_UNAVAILABLE",
          upstream,
          ...fields,
        },
      );
    }
  }

  /** Outlasts generations, unlike the response cache. A failure or a partial answer is not kept. */
  remember<T>(
    key: string,
    ttl: number,
    work: () => Promise<T>,
    isWhole: (answer: T) => boolean = () => true,
  ): Promise<T> {
    const known = this.answers.get(key) as Promise<T> | undefined;
    if (known) return known;
    const asking = work();
    this.answers.set(key, asking, { ttl });
    asking.then(
      (answer) => isWhole(answer) || this.answers.delete(key),
      () => this.answers.delete(key),
    );
    return asking;
  }
}
