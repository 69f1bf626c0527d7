import { messageOf } from "../../domain/common/errors.js";
import { list, object } from "../../domain/common/json.js";
import { isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { DAY, HOUR, iso, latest } from "../../domain/common/time.js";
import { Unreachable } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import { withUnfinished } from "../http/mirror.js";
import { type PlanContext, type PlannedPart, rawRecord, type Source } from "../source.js";
import { readModified } from "./api.js";
import { copyFeed, feedEntries, type FeedMeta, feedUrl, readMeta } from "./feeds.js";
import { identifyNvdItem, readNvdRecord } from "./record.js";

type Job = { feed: string; meta: FeedMeta } | { since: string };
type Cursor = Partial<FeedMeta> & { until?: string };

/** Its feed also holds every older id. */
const FIRST_YEAR = 2002;
/** A record can become visible some time after its `lastModified`. */
const OVERLAP = 2 * HOUR;
const MODIFIED = "modified";

const yearsUpTo = (last: number): string[] =>
  Array.from({ length: last - FIRST_YEAR + 1 }, (_, index) => String(FIRST_YEAR + index));

export const nvd: Source<Job, Cursor> = {
  name: "nvd",
  parserVersion: 1,
  claims: { cveAnalysis: readNvdRecord },
  about: {
    title: "National Vulnerability Database",
    homepage: "https://nvd.nist.gov",
    licence: "Public domain in the United States",
    credit: "This product uses data from the NVD API but is not endorsed or certified by the NVD.",
  },
  every: 2 * HOUR,
  tolerance: { staleAfter: DAY, silentAfter: 4 * DAY },
  overlappingParts: true,
  identify: identifyNvdItem,

  async copy(folder, context) {
    const thisYear = new Date(context.now).getUTCFullYear();
    for (const feed of [...yearsUpTo(thisYear), MODIFIED]) {
      // Outside the attempt, so that a host that is down is not waited for once a year.
      const meta = await context.fetcher.read(feedUrl(context, feed, "meta"));
      if (meta ?? feed !== String(thisYear)) await folder.attempt(() => copyFeed(folder, context, feed, meta));
    }
  },

  async readOne(id, context) {
    const { nvdApiKey } = context.access;
    const page = await context.fetcher.require(`${context.url("nvd-api")}?cveId=${id}`, {
      headers: nvdApiKey === null ? {} : { apiKey: nvdApiKey },
    });
    for (const item of list(object(parseJsonFile("NVD's answer", page)).vulnerabilities))
      context.sink.update(rawRecord(id, item));
  },

  async plan(context) {
    const thisYear = new Date(context.now).getUTCFullYear();
    // A mirror may be newer than a fixed clock.
    const lastYear = context.mirror === null ? thisYear : Math.max(thisYear, new Date().getUTCFullYear()) + 1;
    const years = yearsUpTo(lastYear);
    const outage: { error?: Unreachable } = {};
    const feeds = await mapConcurrently(context.mirror === null ? years : [...years, MODIFIED], 4, (feed) =>
      planFeed(context, feed, context.mirror === null && feed !== String(thisYear), outage),
    );
    const parts = feeds.filter(isPresent);
    if (context.mirror !== null) return withUnfinished(context, parts);
    // A year's feed is rebuilt at most once a day, so a day before the newest one covers them all.
    const newestFeed = latest(
      parts.map(({ part, job }) => (job && "meta" in job ? job.meta : context.cursor(part))?.cutAt),
    );
    const since = context.cursor(MODIFIED)?.until ?? (newestFeed && iso(Date.parse(newestFeed) - DAY));
    return since === null ? parts : [...parts, { part: MODIFIED, job: { since } }];
  },

  async read(job, context) {
    if ("since" in job) {
      await readModified(context, Date.parse(job.since) - OVERLAP, context.now);
      return { cursor: { until: iso(context.now) } };
    }
    const entries = feedEntries(context, job.feed, job.meta);
    if (job.feed === MODIFIED) for await (const entry of entries) context.sink.update(entry);
    else
      await context.sink.copy(
        `nvdcve-2.0-${job.feed}.json.gz`,
        entries,
        context.mirror === null ? job.meta.cutAt : null,
      );
    return { cursor: job.meta };
  },
};

/** Once the host is found to be down, the remaining years do not each wait out their retries. */
async function planFeed(
  context: PlanContext<Cursor>,
  part: string,
  required: boolean,
  outage: { error?: Unreachable },
): Promise<PlannedPart<Job> | null> {
  try {
    if (outage.error) throw outage.error;
    const meta = await readMeta(context, part);
    if (!meta) return required ? { part, error: `nvdcve-2.0-${part}.meta is missing (HTTP 404)` } : null;
    return meta.sha256 === context.cursor(part)?.sha256 ? { part } : { part, job: { feed: part, meta } };
  } catch (error) {
    if (error instanceof Unreachable) {
      if (context.mirror !== null) throw error;
      outage.error = error;
    }
    return { part, error: messageOf(error) };
  }
}
