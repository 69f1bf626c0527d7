import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { chromium } from "playwright-core";
import { expect, inject, onTestFinished } from "vitest";

export const HAS_CHROMIUM = inject("chromium") !== null;
const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

export const startBrowser = () =>
  chromium.launch({
    executablePath: inject("chromium"),
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--disable-quic",
      "--no-proxy-server",
    ],
  });

/** A page whose test fails on a console error, a dialog, or a request to another host, but for those that are expected. */
export async function openPage(browser, baseURL, options = {}, { origins = [], statuses = [] } = {}) {
  const [context, troubles] = [await browser.newContext({ baseURL, ...options }), []];
  await context.route(
    (url) => ![baseURL, ...origins].includes(url.origin),
    (route) => (troubles.push(route.request().url()), route.abort()),
  );
  const page = await context.newPage();
  const isExpected = (message) => statuses.some((status) => message.text().includes(`status of ${status}`));
  page.on("console", (message) => message.type() === "error" && !isExpected(message) && troubles.push(message.text()));
  page
    .on("pageerror", (error) => troubles.push(error.message))
    .on("dialog", (dialog) => troubles.push(dialog.message()));
  onTestFinished(async () => {
    await context.close();
    expect(troubles).toEqual([]);
  });
  return page;
}

/** No serious axe finding, and no sideways scrolling. */
export async function expectAccessible(page) {
  await page.evaluate(AXE);
  const { violations } = await page.evaluate("axe.run({ preload: false })");
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  expect(
    serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
    page.url(),
  ).toEqual([]);
  expect(await page.evaluate("document.documentElement.scrollWidth - innerWidth"), page.url()).toBeLessThanOrEqual(0);
}
