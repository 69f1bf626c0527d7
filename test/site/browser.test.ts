import { simpleParser } from "mailparser";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startApi } from "../support/api.js";
import { expectAccessible, HAS_CHROMIUM, openPage, startBrowser } from "../support/browser.js";
import { advisory, cve, cveFiles, osvFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { linkIn } from "../support/mail.js";
import { upWithSample } from "../support/sample.js";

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
    for (const path of `/ /search?q=log4j /cve/CVE-2024-3094 /cve/CVE-2023-5129 /cve/CVE-2021-44228?at=2099-01-01 /advisory/GHSA-jfh8-c2jp-5v3q /package/lodash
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
      /2 affected, 0 with no match, 1 not checked[^]*in KEV\s+\S+log4j-core[^]*lodash[^]*homemade[^]*Upgrade plan[^]*4.17.21/,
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

  test("follow, confirm, manage, unsubscribe and delete", async () => {
    const page = await open();
    await page.goto("/cve/CVE-2021-44228");
    await page.getByRole("link", { name: "Follow" }).click();
    await page.getByLabel("Email address").fill("reader@example.com");
    await press(page, "Send me a link");
    const outbox = join(site.data, "outbox");
    await page.goto(linkIn(await simpleParser(readFileSync(join(outbox, readdirSync(outbox)[0]))), "confirm"));
    await expectAccessible(page);
    await press(page, "Confirm");
    await page.getByLabel("What to follow").fill("CVE-2021-44228\nlodash NPM");
    await press(page, "Save");
    expect(await page.getByLabel("What to follow").inputValue()).toBe("CVE-2021-44228\nlodash npm");
    await expectAccessible(page);
    await page.goto(page.url().replace("manage", "unsubscribe"));
    for (const [button, result] of [
      ["Unsubscribe", "has stopped"],
      ["Subscribe again", "on again"],
      ["Delete my address", "are gone"],
    ]) {
      await press(page, button);
      expect(await textOf(page)).toContain(result);
    }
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
