import { list, object, text } from "../../domain/common/json.js";
import { DAY, iso, SECOND } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import { type PartContext, rawRecord, type RecordSink, type SourceContext } from "../source.js";

const LONGEST_WINDOW = 120 * DAY;
const WINDOW_ATTEMPTS = 3;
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

/** Fetches one page of the records that were modified between two times. */
type FetchPage = (start: number, end: number, startIndex: number) => Promise<Page>;

/** Reads every record modified between two times, or throws. */
export async function readModified(context: PartContext<unknown>, from: number, to: number): Promise<void> {
  const fetchPage = pacedPageFetcher(context);
  for (let start = from; start < to; start += LONGEST_WINDOW)
    await readWindow(fetchPage, context.sink, start, Math.min(to, start + LONGEST_WINDOW));
}

/** Returns a function that fetches pages, and pauses before each one but the first. */
function pacedPageFetcher(context: SourceContext): FetchPage {
  const { nvdApiKey } = context.access;
  let isFirst = true;
  return async (start, end, startIndex) => {
    if (!isFirst) await context.fetcher.pause(nvdApiKey ? PAUSE.keyed : PAUSE.anonymous);
    isFirst = false;
    const window = `lastModStartDate=${iso(start).slice(0, -1)}&lastModEndDate=${iso(end).slice(0, -1)}`;
    const body = await context.fetcher.require(`${context.url("nvd-api")}?${window}&startIndex=${startIndex}`, {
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

/** Reads one window of time, and starts it again when its total changes on the way. */
async function readWindow(fetchPage: FetchPage, sink: RecordSink, start: number, end: number): Promise<void> {
  for (let attempt = 1; attempt <= WINDOW_ATTEMPTS; attempt++) {
    if (await readPages(fetchPage, sink, start, end)) return;
  }
  throw new BadDownload("NVD's API kept changing its total between pages");
}

/**
 * Reads a window's pages. Returns false when the total changed between two of them: a record that leaves the window
 * shifts the later pages, which would hide another record.
 */
async function readPages(fetchPage: FetchPage, sink: RecordSink, start: number, end: number): Promise<boolean> {
  let index = 0;
  let firstTotal: number | undefined;
  do {
    const { total, items } = await fetchPage(start, end, index);
    firstTotal ??= total;
    if (total !== firstTotal) return false;
    if (items.length === 0 && index < total)
      throw new BadDownload(`NVD's API ended after ${index} of ${total} records`);
    for (const item of items) {
      const id = text(object(object(item).cve).id);
      sink.update(rawRecord(id ?? `item ${index}`, item));
    }
    index += items.length;
  } while (index < firstTotal);
  return true;
}
