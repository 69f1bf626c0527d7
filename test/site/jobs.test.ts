// The jobs that people come to the site for, done in a browser.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startApi } from "../support/api.js";
import { expectAccessible, HAS_CHROMIUM, openPage, startBrowser } from "../support/browser.js";
import { bom } from "../support/packages.js";
import { BLEED, GHSA, NAMELESS, QUIET, siteLake } from "./world.js";

describe.skipIf(!HAS_CHROMIUM)("jobs on the site (skipped where there is no Chromium)", () => {
  let lake, browser;
  beforeAll(async () => ([lake, browser] = await Promise.all([siteLake(), startBrowser()])));
  afterAll(() => browser?.close());

  async function open(options = {}) {
    const api = await startApi(lake, { now: () => Date.parse("2024-06-02") });
    const page = await openPage(browser, api.url, options, { statuses: [400, 422] });
    const text = () => page.locator("main").innerText();
    const press = (name) => Promise.all([page.waitForEvent("load"), page.getByRole("button", { name }).click()]);
    const read = (path) => page.goto(path).then(text);
    const search = (typed) => read(`/search?q=${encodeURIComponent(typed)}`);
    async function upload(name, content) {
      await page.goto("/scan");
      const buffer = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
      await page.locator("input[type=file]").setInputFiles({ name, mimeType: "application/octet-stream", buffer });
      await press("Scan");
      return text();
    }
    return { api, page, text, press, read, search, upload };
  }

  test("whatever is pasted lands on its page, or says why not", async () => {
    const { search } = await open();
    for (const [typed, expected] of [
      ["pkg:npm/widget@1.0.0", /Affected: upgrade to 2.0.0/],
      ["widget@1.0.0", /Affected: upgrade to 2.0.0/],
      ["widget 2.0.0", /No known flaw affects this version/],
      ["cpe:2.3:a:example:widget:1.0", /Affected/],
      ["cve 2024-1001", new RegExp(`^${BLEED}`)],
      [`https://www.cve.org/CVERecord?id=${BLEED}`, new RegExp(`^${BLEED}`)],
      [`https://github.com/advisories/${GHSA}`, new RegExp(`^${GHSA}`)],
      ["ghsa-gone-gone-gone", /Withdrawn on 2024-02-01/],
      ["GHSA-none-none-none", /No stored advisory has the id/],
      ["https://example.com/news", /holds no CVE or advisory id/],
      ["nothing@1.0", /Could not tell/],
      ["pkg:cargo/widget@1.0.0", /Could not tell: the crates.io advisories have not been loaded/],
      ["x", /Type at least two characters/],
    ])
      expect(await search(typed), typed).toMatch(expected);
  });

  test("results lead with packages, and list a CVE once, also if only its advisory has the word", async () => {
    const { page, search } = await open();
    for (const word of ["heartburn", "pyrosis"]) {
      await search(word);
      expect(await page.locator(".results a").allInnerTexts()).toEqual([BLEED]);
    }
    expect(await search("widget")).toMatch(/Packages\s+widget npm[^]*32 results[^]*1 to 25 of 32/);
    expect(await search("evil")).toMatch(/MAL-2024-1 malware/);
  });

  test("filters combine, survive Back, and unknown parameters are ignored", async () => {
    const { page, read, press, text } = await open();
    const all = "after=2024-01-01&before=2024-01-31&severity=critical&kev=true&ecosystem=npm&sources=nvd";
    expect(await read(`/search?q=widget&${all}&utm_source=mail`)).toMatch(new RegExp(`1 result\\s+${BLEED}`));
    expect(await read("/search?q=widget&publishedBefore=2023-12-31&sources=cve-list-v5")).toContain("30 results");
    await page.getByLabel("Severity").first().selectOption("critical");
    await press("Search");
    expect(await text()).toContain("search without the filters");
    await page.goBack();
    expect(await page.getByLabel("Published until").inputValue()).toBe("2023-12-31");
    expect(await page.getByLabel("Severity").first().inputValue()).toBe("");
  });

  test("a package's verdict is that of /purl, by release, with each flaw once", async () => {
    const { api, page, read } = await open();
    await read("/package/widget?version=1.0.0");
    expect(await page.locator("tbody tr").count()).toBe((await api.data("/purl/pkg:npm/widget@1.0.0")).findings.length);
    expect(await read("/package/tls?version=1.0-1%2Bdeb11u2")).toMatch(
      /in Debian:11\s+No known flaw[^]*Debian:12\s+Affected: upgrade to 3.0-1/,
    );
    expect(await read("/package/tls?version=2.0-1")).toMatch(
      /It depends on which package yours is, if it is among these: 1 affected, 1 with no known flaw/,
    );
    expect(await read("/package/tls")).toContain("of all releases together");
    expect(await read("/package/logger-core?ecosystem=Maven&version=1.0")).toMatch(
      /org.example:logger-core 1.0 in Maven\s+Affected/,
    );
    expect(await read("/package/logger-core?version=9.0")).toMatch(/Follow\s+It depends/);
    // The package of exactly this short name is clean, and must not hide its affected sibling.
    expect(await read("/package/logger?version=1.0")).toMatch(
      /Follow\s+It depends[^]*org.example:logger-core 1.0 in Maven\s+Affected/,
    );
  });

  test("an advisory shows its fix, KEV and EPSS, links only what has a page, and warns of malware", async () => {
    const { page, read } = await open();
    expect(await read(`/advisory/${GHSA}`)).toMatch(/in KEV[^]*EPSS 90.0%[^]*Fixed in\s+2.0.0[^]*ELSEWHERE-2024-1/);
    expect(await page.getByRole("link", { name: "ELSEWHERE-2024-1" }).count()).toBe(0);
    expect(await read("/advisory/SNYK-2024-77")).toMatch(new RegExp(`^${GHSA}`));
    expect(await read("/advisory/MAL-2024-1")).toContain("Malware. Remove the package");
  });

  test("a timeline is sentences, and a past page says what has changed since", async () => {
    const { read } = await open();
    const change = /Its severity went from medium to critical.\s+Its score went from 5.3 to 9.8./;
    const today = await read(`/cve/${BLEED}`);
    expect(today).toMatch(change);
    expect(today).toContain("due 2024-03-22");
    expect(today).not.toMatch(/cve_list_v5|forge|cvelist|cvss[A-Z]/);
    expect((await read(`/cve/${BLEED}?at=2024-04-01`)).split("What has changed since")[1]).toMatch(change);
    expect(await read(`/cve/${BLEED}?at=2099-01-01`)).toContain("is in the future");
  });

  test("a sparse record has no placeholders, empty rows or false zero", async () => {
    const page = await (await open()).read(`/cve/${NAMELESS}`);
    expect(page).toContain("EPSS <0.1%");
    expect(page).not.toMatch(/unknown\s+unknown|Advisories/);
  });

  test("on a phone every label of the graph is whole and apart, and the page scrolls over it", async () => {
    const { page, read } = await open({ viewport: { width: 360, height: 500 } });
    expect(await read(`/explore/${BLEED}?depth=2`)).toContain("● advisory");
    const boxes = await page.evaluate(
      "graph._cyreg.cy.nodes().map((node) => node.renderedBoundingBox()).sort((a, b) => a.y1 - b.y1)",
    );
    expect(boxes.length).toBeGreaterThan(4);
    expect(boxes.filter(({ x1, x2, y1 }, at) => x1 < 0 || x2 > 328 || y1 < (boxes[at - 1]?.y2 ?? 0))).toEqual([]);
    await page.locator("#graph").hover();
    const before = await page.evaluate("scrollY");
    await page.mouse.wheel(0, 100);
    await expect.poll(() => page.evaluate("scrollY")).toBeGreaterThan(before);
    expect(await read("/explore/CWE-502")).toMatch(new RegExp(`2 stored CVEs[^]*${BLEED}[^]*${QUIET}`));
  });

  test("a scan's result survives Back, names the CVE that is in KEV, and opens what it folds", async () => {
    const { page, upload, text } = await open({ javaScriptEnabled: false });
    const unchecked = Array.from({ length: 9 }, (_, at) => ({ type: "library", name: `own${at}`, version: "1" }));
    const affected = ["pkg:maven/org.example/logger-core@1.0", "pkg:rpm/rocky/polkit@1-1.el8?distro=rocky-8"];
    const result = await upload("bom.json", bom(...affected, ...unchecked));
    expect(result).toMatch(
      new RegExp(`Start with polkit[^]*in KEV\\s+polkit\\S+\\s+${BLEED}[^]*Upgrade plan[^]*polkit[^]*logger-core`),
    );
    await page.getByRole("link", { name: BLEED }).click();
    await page.goBack();
    await page.reload();
    await page.getByText("6 more").click();
    expect(await text()).toMatch(/Start with polkit[^]*own8@1/);
  });

  test("an empty SBOM is no clean result, and a wrong file is named for what it is", async () => {
    const { page, upload } = await open();
    const empty = await upload("bom.json", bom());
    expect(empty).toContain("Could not tell");
    expect(empty).not.toMatch(/No known flaw|was checked/);
    await expectAccessible(page);
    for (const [name, content, kind] of [
      ["a.png", Buffer.from("89504e470d0a1a0a0000000d49484452", "hex"), "an image"],
      ["a.pdf", Buffer.from("%PDF-1.7\n1 0 obj"), "a PDF document"],
      ["a.csv", Buffer.from("name,version\r\nlodash,1.0\r\n"), "a table in CSV"],
      ["a.json", Buffer.from('{"bomFormat":\n"Cyclo'), "cut short"],
    ]) {
      const refusal = await upload(name, content);
      expect(refusal, name).toMatch(new RegExp(`${kind}.*Send CycloneDX`));
      expect(refusal).not.toMatch(/Unexpected|position/);
    }
  });

  test("analytics give the query that reproduces them", async () => {
    const [, count, query] = /count (\d+) CVEs[^]*In SQL that is (.*?)\. They/.exec(
      await (await open()).read("/analytics"),
    );
    expect(await lake.sql(query)).toHaveLength(Number(count));
  });

  test("the banner names sources as the status table does, which gives the time of each check", async () => {
    const page = await openPage(browser, (await startApi(lake)).url);
    await page.goto("/status");
    const [, first] = /out of date: ([^;]+);/.exec(await page.locator("header").innerText());
    expect(await page.locator("tbody tr").first().innerText()).toMatch(new RegExp(`^${first}.*\\d\\d:\\d\\d UTC`));
  });
});
