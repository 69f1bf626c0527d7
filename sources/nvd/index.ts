import { messageOf } from "../../domain/common/errors.js";
import { list, object } from "../../domain/common/json.js";
import { isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { DAY, HOUR, iso, latest } from "../../domain/common/time.js";
import { Unreachable } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import { withUnfinishedError } from "../http/mirror.js";
import { type PlanContext, type PlannedPart, rawRecord, type Source } from "../source.js";
import { type ApiCursor, readModified } from "./api.js";
import { copyFeed, type FeedMeta, feedUrl, fetchFeedEntries, readMeta } from "./feeds.js";
import { identifyNvdItem, readNvdRecord } from "./record.js";

type Job = { feed: string; meta: FeedMeta } | { since: string };
type Cursor = Partial<FeedMeta> & ApiCursor;

/** The year of the first feed, which also holds every older id. */
const FIRST_YEAR = 2002;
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
      // This is outside the attempt, so that a host that is down ends the copy instead of being retried for each year.
      const meta = await context.fetcher.read(feedUrl(context, feed, "meta"));
      // The current year's feed may not exist yet.
      if (meta === null && feed === String(thisYear)) continue;
      await folder.attempt(() => copyFeed(folder, context, feed, meta));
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

  plan: (context) => (context.mirror === null ? planLive(context) : planMirror(context)),

  async read(job, context) {
    if ("since" in job) return readModified(context, job.since);
    const entries = fetchFeedEntries(context, job.feed, job.meta);
    if (job.feed === MODIFIED) {
      for await (const entry of entries) context.sink.update(entry);
    } else {
      const cutAt = context.mirror === null ? job.meta.cutAt : null;
      await context.sink.copy(`nvdcve-2.0-${job.feed}.json.gz`, entries, cutAt);
    }
    return { cursor: job.meta };
  },
};

/** Plans the yearly feeds, and then the API for what has changed since. */
async function planLive(context: PlanContext<Cursor>): Promise<PlannedPart<Job>[]> {
  const thisYear = new Date(context.now).getUTCFullYear();
  const parts = await planFeeds(context, yearsUpTo(thisYear), (feed) => feed !== String(thisYear));
  const cutTimes = parts.map(({ part, job }) => (job && "meta" in job ? job.meta.cutAt : context.cursor(part)?.cutAt));
  const since = latest([context.cursor(MODIFIED)?.until, timeCoveredByFeeds(cutTimes)]);
  return since === null ? parts : [...parts, { part: MODIFIED, job: { since } }];
}

/**
 * Returns the time up to which the yearly feeds hold every change. The API need not be asked for those, which matters
 * when NVD touches most of its records at once. A feed that fails to load now brings its changes when it does load.
 */
function timeCoveredByFeeds(cutTimes: (string | null | undefined)[]): string | null {
  const newestCut = latest(cutTimes);
  if (newestCut === null) return null;
  // A year's feed is rebuilt at most once a day, so a day before the newest one covers them all.
  const dayBeforeNewest = iso(Date.parse(newestCut) - DAY);
  const [oldestCut] = cutTimes.map((time) => time ?? "").sort();
  return latest([dayBeforeNewest, oldestCut]);
}

/** Plans whichever feeds the mirror has. */
async function planMirror(context: PlanContext<Cursor>): Promise<PlannedPart<Job>[] | null> {
  // A mirror may be newer than a fixed clock.
  const thisYear = Math.max(new Date(context.now).getUTCFullYear(), new Date().getUTCFullYear());
  const parts = await planFeeds(context, [...yearsUpTo(thisYear + 1), MODIFIED], () => false);
  return withUnfinishedError(context, parts);
}

async function planFeeds(
  context: PlanContext<Cursor>,
  feeds: string[],
  isRequired: (feed: string) => boolean,
): Promise<PlannedPart<Job>[]> {
  const outage: { error?: Unreachable } = {};
  const planned = await mapConcurrently(feeds, 4, (feed) => planFeed(context, feed, isRequired(feed), outage));
  return planned.filter(isPresent);
}

/**
 * Plans one feed from its .meta file. Returns null for a missing feed that is not required. The feeds share `outage`,
 * so that once the host is found to be down, the remaining years do not each wait out their retries.
 */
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
