import { simpleParser } from "mailparser";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startApi } from "../support/api.js";
import { expectAccessible, HAS_CHROMIUM, openPage, startBrowser } from "../support/browser.js";
import { advisory, cve, cveFiles, osvFiles } from "../support/fixtures.js";
import { Lake, storeIn } from "../support/lake.js";
import { linkIn } from "../support/mail.js";
import { vulnlakeJson } from "../support/processes.js";
import { upWithSample } from "../support/sample.js";
import { seedSubscribers } from "../support/subscribers.js";

describe.skipIf(!HAS_CHROMIUM)("the site (skipped where there is no Chromium)", () => {
  let site, browser;
  beforeAll(async () => ([site, browser] = await Promise.all([upWithSample(), startBrowser()])));
  afterAll(() => Promise.all([site?.stop(), browser?.close()]));

  const open = (options = {}) => openPage(browser, site.url, options);
  const textOf = (page) => page.locator("main").innerText();
  const press = (page, name) => Promise.all([page.waitForEvent("load"), page.getByRole("button", { name }).click()]);

  test.each([
    ["a desktop, in light", { viewport: { width: 1200, height: 800 } }],
    ["a phone, in dark", { viewport: { width: 360, height: 740 }, colorScheme: "dark" }],
  ])("every page is accessible on %s", async (_, options) => {
    const page = await open(options);
    for (const path of `/ /search?q=log4j /cve/CVE-2024-3094 /cve/CVE-2023-5129 /cve/CVE-2021-44228?at=2022-01-01 /advisory/GHSA-jfh8-c2jp-5v3q /package/lodash
      /explore/CVE-2021-44228 /scan /nixpkgs /nixpkgs/cves?attribute=xz /analytics /status /reference /digest`.split(
      /\s+/,
    )) {
      expect((await page.goto(path)).status(), path).toBe(200);
      expect(await page.locator("header").innerText()).toContain("bundled sample");
      await expectAccessible(page);
    }
  });

  test("search, a CVE and its past work by keyboard and without JavaScript", async () => {
    const page = await open({ javaScriptEnabled: false });
    const enter = () => Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
    await page.goto("/");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await page.keyboard.press("Tab");
    await page.keyboard.type("xz backdoor");
    await enter();
    await page.locator(".results a").first().focus();
    await enter();
    expect(await textOf(page)).toMatch(/^CVE-2024-3094[^]*Severity\s+critical 10[^]*Nixpkgs\s+nixos/);
    await page.getByLabel("The record as it was on").fill("2022-06-01");
    await press(page, "Show");
    expect(await textOf(page)).not.toContain("critical");
    await page.goto("/cve/CVE-2021-44228?at=2022-06-01");
    expect(await textOf(page)).toMatch(/on 2022-06-01[^]*critical 10[^]*Listed since 2021-12-10/);
  });

  test("the explorer that the API links to draws its graph, and a node leads on", async () => {
    const { data } = await (await fetch(`${site.url}/api/v1/relations/CVE-2021-44228`)).json();
    const page = await open();
    await page.goto(data.links.explorer);
    const position = await page.evaluate(`graph._cyreg.cy.nodes('[type = "advisory"]')[0].renderedPosition()`);
    await Promise.all([page.waitForURL(/explore\/GHSA-/), page.locator("#graph").click({ position })]);
    expect(await textOf(page)).toContain("alias of");
  });

  test("an uploaded SBOM gives findings by urgency, what was not checked, a plan and a download", async () => {
    const page = await open();
    await page.goto("/scan");
    await page.locator("input[type=file]").setInputFiles(join(site.folder, "sbom.json"));
    await press(page, "Scan");
    expect(await textOf(page)).toMatch(
      /2 affected by 6 findings, 0 with no match, 1 not checked[^]*in KEV\s+\S+log4j-core[^]*lodash[^]*homemade[^]*Upgrade plan[^]*4.17.21/,
    );
    await expectAccessible(page);
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download as JSON").click()]);
    expect(JSON.parse(readFileSync(await download.path())).data.summary.affected).toBe(2);
  });

  test("the reference sends a request", async () => {
    const page = await open();
    await page.goto("/reference");
    const operation = page.locator("details", { hasText: "/cve/{id}/dossier" });
    await operation.locator("summary").click();
    await operation.getByRole("button").click();
    await operation.getByText('"assessmentId"').waitFor();
    expect(await operation.locator("pre").innerText()).toMatch(/^200 /);
  });

  const outbox = () => join(site.data, "outbox");
  async function mailTo(address) {
    const mails = await Promise.all(
      readdirSync(outbox()).map((name) => simpleParser(readFileSync(join(outbox(), name)))),
    );
    return mails.filter(({ to }) => to.text === address);
  }
  async function subscribe(page, address, follows) {
    await page.goto("/digest");
    await page.getByLabel("Email address").fill(address);
    await page.getByLabel("What to follow").fill(follows);
    await press(page, "Send me a link");
  }

  test("each follow is shown back with what it matches, or refused by its line", async () => {
    const page = await openPage(browser, site.url, {}, { statuses: [400] });
    await subscribe(page, "lines@example.com", "lodash\nhttps://example.com/news\nCVE-24-1\nsome flaw");
    expect(await page.getByRole("alert").innerText()).toMatch(/Line 2:.*link[^]*Line 3:.*not a CVE id[^]*Line 4:/);
    expect(await page.getByLabel("What to follow").inputValue()).toContain("some flaw");
    const typed = "CVE-2024-3094,\nlodash@^4.17.20\npkg:npm/lodash@1.0.0\nGHSA-jfh8-c2jp-5v3q\nlog4j-core,lodahs";
    await subscribe(page, "lines@example.com", typed);
    expect(await page.locator("tbody tr").allInnerTexts()).toEqual(
      [
        /^CVE-2024-3094\s+Rated critical/,
        /^lodash\s+Advisories.* in npm/,
        /^lodash \(npm\)\s+Advisories/,
        /^CVE-2021-44228\s+Rated critical/,
        /^org.apache.logging.log4j:log4j-core \(Maven\)\s+Advisories/,
        /^lodahs\s+No advisory names it yet/,
      ].map((row) => expect.stringMatching(row)),
    );
  });

  test("subscribe, correct, confirm twice, follow from a page, unsubscribe and delete", async () => {
    const page = await open();
    await subscribe(page, "reader@example.com", "lodahs");
    await subscribe(page, "reader@example.com", "lodash NPM");
    expect(await textOf(page)).toContain("one such mail an hour");
    const [mail, ...others] = await mailTo("reader@example.com");
    expect(others).toEqual([]);
    await page.goto(linkIn(mail, "confirm"));
    expect(await textOf(page)).toContain("lodash (npm)");
    await expectAccessible(page);
    // This request stands for the first click of a double click.
    await page.request.post(page.url(), { maxRedirects: 0 });
    await press(page, "Confirm");
    expect(await textOf(page)).toContain("The digest is on");

    await page.goto("/cve/CVE-2021-44228");
    await Promise.all([page.waitForEvent("load"), page.getByRole("link", { name: "Follow" }).click()]);
    await press(page, "Save");
    await page.reload();
    expect(await page.getByLabel("What to follow").inputValue()).toBe("lodash npm\nCVE-2021-44228");
    await expectAccessible(page);

    await page.goto(page.url().replace("manage", "unsubscribe"));
    await press(page, "Unsubscribe");
    await page.getByLabel("What to follow").fill("CVE-2024-3094");
    await press(page, "Subscribe again");
    expect(await textOf(page)).toMatch(/on again[^]*CVE-2024-3094\s+Rated/);
    await press(page, "Delete my address");
    expect(await textOf(page)).toMatch(/^Delete r\*+@example.com and its follows\?/);
    await press(page, "Delete for good");
    await page.reload();
    expect(await textOf(page)).toContain("are gone");
  });

  test("a digest that is sent beside the server links to its port", async () => {
    await seedSubscribers(await storeIn(site.data).then(({ bucket }) => bucket), join(site.data, "secret"), 1, () => [
      "CVE-2021-44228",
    ]);
    const { due } = await vulnlakeJson(["digest", "--dry-run", "--data", site.data]);
    expect(due[0].changed[0].url).toBe(`${site.url}/cve/CVE-2021-44228`);
  });

  test("Nixpkgs takes an attribute and a channel as people type them, and says which it lacks", async () => {
    const page = await open();
    const read = (query) => page.goto(`/nixpkgs/cves?${query}`).then(() => textOf(page));
    expect(await read("attribute=XZ+&channel=unstable")).toContain("CVE-2024-3094");
    expect(await read("attribute=xz&channel=19.03")).toMatch(
      /nixos-19.03 is not stored. The channels are .*nixos-23.05/,
    );
    expect(await read("attribute=gi")).toMatch(/no stored channel has the attribute gi. Similar ones are git/i);
    await page.goto("/nixpkgs");
    expect(await textOf(page)).toContain("A package may have CVEs without one");
  });

  test("markup and script addresses from upstreams and from a search stay inert", async () => {
    const markup = '<img src=x onerror=alert(1)><script>alert(2)</script>"';
    const references = [{ type: "WEB", url: "javascript:alert(3)" }];
    const lake = await Lake.open();
    await lake.ingest({
      ...cveFiles([cve("CVE-2024-1000", { description: markup, cna: { title: markup, references } })]),
      ...osvFiles([
        advisory("GHSA-odd", {
          aliases: ["CVE-2024-1000"],
          name: markup,
          details: `${markup}\n\n[a](javascript:alert(4)) ![b](/b.png)`,
          references,
        }),
      ]),
    });
    const page = await openPage(browser, (await startApi(lake)).url);
    for (const path of [
      "/cve/CVE-2024-1000",
      "/advisory/GHSA-odd",
      "/explore/CVE-2024-1000",
      `/search?q=${encodeURIComponent(markup)}`,
      `/package/${encodeURIComponent(markup)}`,
    ]) {
      expect((await page.goto(path)).headers()["content-security-policy"]).toMatch(/^default-src 'none'(?!.*unsafe)/);
      expect(await textOf(page), path).toContain("<img src=x");
      expect(await page.locator('main img, main script, [href^="javascript" i]').count(), path).toBe(0);
    }
  });
});
