import { printable, shorten } from "../../domain/common/text.js";
import { latest } from "../../domain/common/time.js";
import { newestCves } from "../../features/packages/recent-advisories.js";
import { type ReadContext, sourceCondition } from "../../features/status/coverage.js";
import { sourceNamed } from "../../sources/registry.js";
import { defineRoute } from "../http/route.js";
import { Text } from "../wire/common.js";
import { NOT_LOADED } from "./cve-lookup.js";

/** XML has no way to write these. */
const legal = (prose: string): string => printable(prose.toWellFormed()).replace(/[\ufffe\uffff]/g, " ");

/** Readers take a feed's text for HTML. This also keeps it from closing the library's CDATA sections. */
const asHtml = (prose: string): string =>
  legal(prose).replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

async function feedOf(context: ReadContext, baseUrl: string, format: "rss" | "atom"): Promise<string> {
  const [{ Feed }, cves] = await Promise.all([import("feed"), newestCves(context)]);
  const { state, reason } = sourceCondition(context, "cvelist");
  const feed = new Feed({
    id: `${baseUrl}/feed/${format}`,
    title: "Vulnlake: new CVEs",
    description: `The newest records of the CVE List.${state === "ok" ? "" : ` The data is ${state}: ${legal(reason ?? "")}.`}`,
    link: baseUrl,
    feedLinks: { [format]: `${baseUrl}/feed/${format}` },
    updated: new Date(latest(cves.map(({ updated }) => updated)) ?? context.now),
    copyright: sourceNamed("cvelist").about.credit,
    generator: "Vulnlake",
    author: { name: "Vulnlake" },
  });
  for (const { id, title, description, severity, published, updated } of cves) {
    const heading = `${id}: ${shorten(title ?? description ?? "", 160)}`;
    feed.addItem({
      id: format === "atom" ? `urn:${id}` : id,
      // An RSS title is plain text by convention, and some readers render it all the same.
      title: format === "atom" ? asHtml(heading) : legal(heading).replaceAll("<", "‹").replaceAll(">", "›"),
      link: `${baseUrl}/cve/${id}`,
      description: asHtml(shorten(description ?? "", 2000)),
      category: [{ name: severity, term: severity }],
      published: new Date(published),
      date: new Date(format === "atom" ? updated : published),
    });
  }
  // The library takes only a URL for an entry's id, and the contract wants the bare CVE id.
  return format === "atom" ? feed.atom1().replaceAll("<id>urn:", "<id>") : feed.rss2();
}

export const FEED_ROUTES = (["rss", "atom"] as const).map((format) =>
  defineRoute({
    method: "GET",
    path: `/feed/${format}`,
    atRoot: "also",
    operationId: format === "rss" ? "getRssFeed" : "getAtomFeed",
    summary: `The 50 newest CVEs as ${format === "rss" ? "RSS 2.0" : "Atom"}`,
    errors: NOT_LOADED,
    cacheSeconds: 900,
    produces: `application/${format}+xml`,
    response: Text,
    handle: async ({ context, services }) => ({
      text: await feedOf(context, services.settings.baseUrl, format),
      type: `application/${format}+xml`,
    }),
  }),
);
