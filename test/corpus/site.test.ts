// Crawls the site on real data.
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { groupBy, mapConcurrently } from "../../domain/common/lists.js";
import { expectAccessible, HAS_CHROMIUM, openPage, startBrowser } from "../support/browser.js";
import { CORPUS, HAS_CORPUS } from "../support/corpus.js";
import { scratchFolder, serve, vulnlakeJson } from "../support/processes.js";

const PAGES_CRAWLED = 3000;
const PAGES_OF_A_KIND_IN_BROWSER = 3;
const START = [
  "/",
  "/search?q=log4j",
  "/search?q=openssl&sources=osv",
  "/search?q=malicious",
  "/package/openssl?version=3.0.1-1",
];
const kindOf = (path) => (path.startsWith("/api/") ? path.split("/", 4) : path.split(/[/?]/, 2)).join("/");

/** Follows the site's own links, and takes turns among the kinds of page, so that none is left out. */
async function crawl(url) {
  const [seen, statuses] = [new Set(START), new Map()];
  async function visit(path) {
    const response = await fetch(url + path);
    const body = await response.text();
    statuses.set(path, response.status);
    for (const [, link] of body.matchAll(/<a [^>]*href="([/?][^"#]*)/g)) {
      const { pathname, search } = new URL(link.replaceAll("&amp;", "&"), url + path);
      if (pathname !== "/warehouse.duckdb") seen.add(pathname + search);
    }
  }
  while (statuses.size < Math.min(PAGES_CRAWLED, seen.size)) {
    const waiting = groupBy(
      [...seen].filter((path) => !statuses.has(path)),
      kindOf,
    );
    const spread = (paths) => paths.filter((_, at) => at % Math.ceil(paths.length / 30) === 0);
    await mapConcurrently([...waiting.values()].flatMap(spread), 2, visit);
  }
  return statuses;
}

describe.skipIf(!HAS_CORPUS || !HAS_CHROMIUM)("the corpus's site (skipped without the corpus or Chromium)", () => {
  let server, browser, statuses;
  beforeAll(async () => {
    const data = scratchFolder();
    for (const mirror of ["mirror", "vendors"])
      await vulnlakeJson(["ingest", "--data", data, "--mirror", join(CORPUS, mirror)]);
    [server, browser] = await Promise.all([serve(["--data", data, "--no-prepare"], { quiet: true }), startBrowser()]);
    statuses = await crawl(server.url);
  });
  afterAll(() => Promise.all([server?.stop(), browser?.close()]));

  test("has no dead internal link", () => {
    expect(statuses.size).toBeGreaterThanOrEqual(PAGES_CRAWLED);
    // The projects answer with the form for signing in.
    expect([...statuses].filter(([, status]) => status !== 200)).toEqual([["/projects", 401]]);
  });

  test.each([
    ["a desktop, in dark", { viewport: { width: 1200, height: 800 }, colorScheme: "dark" }],
    ["a phone, in light", { viewport: { width: 360, height: 740 } }],
  ])("has no console error or serious axe finding on %s", async (_, options) => {
    const page = await openPage(browser, server.url, options);
    const pages = [...statuses.keys()].filter((path) => !/^\/(api|v1|feed|projects|openapi)\b/.test(path));
    for (const paths of groupBy(pages, kindOf).values()) {
      for (const path of paths.slice(0, PAGES_OF_A_KIND_IN_BROWSER)) {
        await page.goto(path);
        await expectAccessible(page);
      }
    }
  });
});
