import { list, object, text } from "../../domain/common/json.js";
import { DAY, iso, SECOND } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import { type PartContext, rawRecord } from "../source.js";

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

/** Reads every record modified between two times, or throws. */
export async function readModified(context: PartContext<unknown>, from: number, to: number): Promise<void> {
  const { nvdApiKey } = context.access;
  let requests = 0;

  const fetchPage = async (start: number, end: number, startIndex: number): Promise<Page> => {
    if (requests++ > 0) await context.fetcher.pause(nvdApiKey ? PAUSE.keyed : PAUSE.anonymous);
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

  /** False when a record left the window meanwhile, which shifts the later pages and would hide another. */
  const readWindow = async (start: number, end: number): Promise<boolean> => {
    for (let index = 0, expected: number | undefined; expected === undefined || index < expected;) {
      const { total, items } = await fetchPage(start, end, index);
      if (total !== (expected ??= total)) return false;
      if (items.length === 0 && index < total)
        throw new BadDownload(`NVD's API ended after ${index} of ${total} records`);
      for (const item of items)
        context.sink.update(rawRecord(text(object(object(item).cve).id) ?? `item ${index}`, item));
      index += items.length;
    }
    return true;
  };

  for (let start = from; start < to; start += LONGEST_WINDOW) {
    for (let attempt = 1; !(await readWindow(start, Math.min(to, start + LONGEST_WINDOW))); attempt++) {
      if (attempt === WINDOW_ATTEMPTS) throw new BadDownload("NVD's API kept changing its total between pages");
    }
  }
}
