import { list, object, text } from "../../domain/common/json.js";
import { DAY, HOUR, iso, SECOND } from "../../domain/common/time.js";
import { BadDownload, failureOf } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import { type PartContext, type PartOutcome, rawRecord, type RecordSink, type SourceContext } from "../source.js";
import { counted } from "../../domain/common/text.js";

const LONGEST_WINDOW = 120 * DAY;
/** How far before the cursor the API is read again. A record can become visible some time after its `lastModified`. */
const OVERLAP = 2 * HOUR;
/** Pages of the default 2,000 records time out when NVD is busy, and smaller ones are then asked for. */
const SMALL_PAGE = 250;
/** What has been read is published after this many pages, so that a long backlog does not hold the first ones up. */
const PAGES_PER_RUN = 25;
/** NVD allows 5 requests in 30 seconds, or 50 with a key. */
const PAUSE = { anonymous: 6.5 * SECOND, keyed: 0.7 * SECOND };

interface Page {
  total: number;
  items: unknown[];
}

function parsePage(body: Buffer): Page {
  const page = object(parseJsonFile("a page of NVD's API", body));
  if (typeof page.totalResults !== "number" || !Array.isArray(page.vulnerabilities)) {
    throw new BadDownload("a page of NVD's API has no totalResults or vulnerabilities");
  }
  return { total: page.totalResults, items: list(page.vulnerabilities) };
}

/** How far the records that were modified between two times have been read. */
export interface WindowPosition {
  start: string;
  end: string;
  /** How many have been read. */
  index: number;
  /** How many the window had then. */
  total?: number;
  pageSize?: number;
}

export interface ApiCursor {
  /** Every modification up to this time has been read. */
  until?: string;
  /** The window that the last run did not finish. */
  window?: WindowPosition;
}

type FetchPage = (position: WindowPosition) => Promise<Page>;

/** Returns a function that fetches pages, and pauses before each one but the first. */
function pacedPageFetcher(context: SourceContext): FetchPage {
  const { nvdApiKey } = context.access;
  let isFirst = true;
  return async ({ start, end, index, pageSize }) => {
    if (!isFirst) await context.fetcher.pause(nvdApiKey ? PAUSE.keyed : PAUSE.anonymous);
    isFirst = false;
    const window = `lastModStartDate=${start.slice(0, -1)}&lastModEndDate=${end.slice(0, -1)}`;
    const page = `startIndex=${index}${pageSize === undefined ? "" : `&resultsPerPage=${pageSize}`}`;
    const body = await context.fetcher.require(`${context.url("nvd-api")}?${window}&${page}`, {
      headers: nvdApiKey ? { apiKey: nvdApiKey } : {},
      // Here 404 means a bad key or parameter, and 403 means too many requests.
      absentOn: [],
      throttledOn: [403],
      firstRetryAfter: PAUSE.anonymous,
      check: parsePage,
    });
    return parsePage(body);
  };
}

/**
 * Stages one page, and returns the position after it. A record that is modified again leaves the window and shifts
 * the later ones forward, so where the total has fallen, the position steps back by as many.
 */
function takePage(sink: RecordSink, position: WindowPosition, { total, items }: Page): WindowPosition {
  const { index } = position;
  for (const [at, item] of items.entries()) {
    const id = text(object(object(item).cve).id);
    sink.update(rawRecord(id ?? `item ${index + at}`, item));
  }
  const departed = (position.total ?? total) - total;
  // An empty answer in the middle of a window is more likely a fault than the truth, so the window is begun again.
  if (departed > 0 && total === 0) return { ...position, total: undefined, index: 0 };
  if (departed > 0) return { ...position, total, index: Math.max(0, index - departed) };
  if (items.length === 0 && index < total) throw new BadDownload(`NVD's API ended after ${index} of ${total} records`);
  return { ...position, total, index: index + items.length };
}

function windowFrom(start: number, now: number): WindowPosition {
  return { start: iso(start), end: iso(Math.min(now, start + LONGEST_WINDOW)), index: 0 };
}

/**
 * Reads the records that were modified after `since`. If it cannot finish, it keeps what it has read, and its cursor
 * says where to go on.
 */
export async function readModified(context: PartContext<ApiCursor>, since: string): Promise<PartOutcome<ApiCursor>> {
  const { now, sink } = context;
  const fetchPage = pacedPageFetcher(context);
  const unfinished = context.cursor?.window;
  // Once the yearly feeds have moved `since` on, what is left of an unfinished window is a new and shorter one.
  const resumes = unfinished !== undefined && context.cursor?.until === since;
  let position = resumes ? unfinished : windowFrom(Date.parse(since) - OVERLAP, now);
  let until = since;

  for (let pages = 0; pages < PAGES_PER_RUN; pages++) {
    try {
      position = takePage(sink, position, await fetchPage(position));
    } catch (error) {
      return { cursor: { until, window: { ...position, pageSize: SMALL_PAGE } }, failure: failureOf(error) };
    }
    if (position.index < (position.total ?? Infinity)) continue;
    until = position.end;
    if (Date.parse(until) >= now) return { cursor: { until } };
    // A resumed window ended at the time of an earlier run, so the next one overlaps it as any later run would.
    const overlap = position.end === unfinished?.end ? OVERLAP : 0;
    position = { ...windowFrom(Date.parse(until) - overlap, now), pageSize: position.pageSize };
  }
  const left = counted((position.total ?? 0) - position.index, "changed record");
  return { cursor: { until, window: position }, failure: `${left} of NVD's API remain to be read`, hasMore: true };
}
