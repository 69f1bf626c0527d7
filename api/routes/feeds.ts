import { printable, shorten } from "../../domain/common/text.js";
import { latest } from "../../domain/common/time.js";
import { newestCves } from "../../features/packages/recent-advisories.js";
import { type ReadContext, sourceCondition } from "../../features/status/coverage.js";
import { sourceNamed } from "../../sources/registry.js";
import { defineRoute } from "../http/route.js";
import { Text } from "../wire/common.js";
import { NOT_LOADED } from "./cve-lookup.js";

/** Replaces the characters that XML cannot represent. */
const xmlSafe = (prose: string): string => printable(prose.toWellFormed()).replace(/[\ufffe\uffff]/g, " ");

/** Escapes text, because feed readers treat it as HTML. This also keeps it from closing a CDATA section. */
const escapeHtml = (prose: string): string =>
  xmlSafe(prose).replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

async function buildFeed(context: ReadContext, baseUrl: string, format: "rss" | "atom"): Promise<string> {
  const [{ Feed }, cves] = await Promise.all([import("feed"), newestCves(context)]);
  const { state, reason } = sourceCondition(context, "cvelist");
  const warning = state === "ok" ? "" : ` The data is ${state}: ${xmlSafe(reason ?? "")}.`;
  const feed = new Feed({
    id: `${baseUrl}/feed/${format}`,
    title: "Vulnlake: new CVEs",
    description: `The newest records of the CVE List.${warning}`,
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
      // An RSS title is plain text by convention, but some readers render it as HTML, so angle brackets are replaced.
      title: format === "atom" ? escapeHtml(heading) : xmlSafe(heading).replaceAll("<", "‹").replaceAll(">", "›"),
      link: `${baseUrl}/cve/${id}`,
      description: escapeHtml(shorten(description ?? "", 2000)),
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
      text: await buildFeed(context, services.settings.baseUrl, format),
      type: `application/${format}+xml`,
    }),
  }),
);
