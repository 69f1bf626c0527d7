// Finds a live provider's documents: through its metadata, and then its ROLIE feeds or its directories.
import { type JsonObject, object, objects, text, texts } from "../../domain/common/json.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { decodeText, nonEmptyLines } from "../../domain/common/text.js";
import { BadDownload, failureOf, rejectEmptyOrHtml, Unreachable } from "../errors.js";
import { parseChanges } from "../formats/csaf.js";
import { parseJsonFile } from "../formats/json.js";
import { type Fetcher, shortUrlName } from "../http/fetcher.js";

export interface ListedDocument {
  url: string;
  /** It differs whenever the document does. */
  version: string;
  /** Where its hash and its signature are. Without these, they are looked for beside it. */
  hashUrl?: string;
  signatureUrl?: string;
}

export interface Listing {
  documents: ListedDocument[];
  /** Where the provider's public OpenPGP keys are. */
  keyUrls: string[];
}

const NOT_THERE = { absentOn: [403, 404] };
/** Feeds with other labels need a client certificate. */
const PUBLIC_LABELS = ["WHITE", "CLEAR", "UNLABELED"];

export const providerUrl = (provider: string): string =>
  /^https?:\/\//i.test(provider) ? provider : `https://${provider}`;

/** Returns the name of a provider's part, and of its folder in a mirror. */
export function providerName(provider: string): string {
  const { host, pathname } = new URL(providerUrl(provider));
  const isWellKnown = pathname === "/" || pathname.startsWith("/.well-known/");
  return (isWellKnown ? host : host + pathname.replace(/(\/provider-metadata\.json|\.json|\/)$/, "")).replace(
    /[^\w.-]+/g,
    "_",
  );
}

function linked(link: string | null, from: string): string {
  if (link === null || !URL.canParse(link, from))
    throw new BadDownload(`${shortUrlName(from)} has a link that is no URL`);
  return new URL(link, from).href;
}

/** Returns the URL of a path in a directory's index. CISA's paths begin with the last folders of the directory itself. */
function inDirectory(directory: string, path: string): string {
  const folders = path.split("/").slice(0, -2).join("/");
  const repeated = folders !== "" && directory.endsWith(`/${folders}`) ? folders.length + 1 : 0;
  return linked(path.slice(repeated), `${directory}/`);
}

/** Lists a directory by its `changes.csv`. Returns null if it has none. */
export async function listDirectory(fetcher: Fetcher, directory: string): Promise<ListedDocument[] | null> {
  const bytes = await fetcher.read(`${directory}/changes.csv`, NOT_THERE);
  if (!bytes) return null;
  rejectEmptyOrHtml("changes.csv", bytes);
  const rows = parseChanges("changes.csv", decodeText(bytes));
  return rows.map(({ path, time }) => ({ url: inDirectory(directory, path), version: time }));
}

async function requireDirectory(fetcher: Fetcher, url: string): Promise<ListedDocument[]> {
  const documents = await listDirectory(fetcher, url.replace(/\/+$/, ""));
  if (!documents) throw new BadDownload(`${url} has no changes.csv`);
  return documents;
}

function listFeed(url: string, feed: JsonObject): ListedDocument[] {
  if (!Array.isArray(feed.entry)) throw new BadDownload(`${shortUrlName(url)} is no ROLIE feed`);
  return objects(feed.entry).map(({ link, content, updated }) => {
    const linkOf = (relation: string): string | undefined => {
      const found = objects(link).find(({ rel }) => rel === relation);
      return found && linked(text(found.href), url);
    };
    const source = linked(text(object(content).src) ?? linkOf("self") ?? null, url);
    return { url: source, version: text(updated) ?? "", hashUrl: linkOf("hash"), signatureUrl: linkOf("signature") };
  });
}

async function readJson(fetcher: Fetcher, url: string): Promise<JsonObject> {
  return object(parseJsonFile(shortUrlName(url), await fetcher.require(url)));
}

async function listMetadata(fetcher: Fetcher, url: string, metadata: JsonObject): Promise<Listing> {
  const distributions = objects(metadata.distributions);
  const feeds = distributions
    .flatMap(({ rolie }) => objects(object(rolie).feeds))
    .filter(({ tlp_label: label }) => PUBLIC_LABELS.includes(text(label)?.toUpperCase() ?? "WHITE"))
    .map((feed) => linked(text(feed.url), url));
  const directories = texts(distributions.map((one) => one.directory_url)).map((one) => linked(one, url));
  if (feeds.length + directories.length === 0)
    throw new BadDownload(`${shortUrlName(url)} names no public feed or directory`);
  // A provider that has both lists the same documents in each.
  const lists =
    feeds.length > 0
      ? await mapConcurrently(feeds, 2, async (feed) => listFeed(feed, object((await readJson(fetcher, feed)).feed)))
      : await mapConcurrently(directories, 2, (directory) => requireDirectory(fetcher, directory));
  const keyUrls = objects(metadata.public_openpgp_keys).map((key) => linked(text(key.url), url));
  return { documents: lists.flat(), keyUrls };
}

/** Yields the places where a domain's metadata may be, in the order of the standard's section 7.3.1. */
async function* metadataUrls(fetcher: Fetcher, { origin, protocol, host }: URL): AsyncGenerator<string> {
  yield `${origin}/.well-known/csaf/provider-metadata.json`;
  for (const path of [".well-known/security.txt", "security.txt"]) {
    const bytes = await fetcher.read(`${origin}/${path}`, NOT_THERE).catch(() => null);
    for (const line of nonEmptyLines(decodeText(bytes ?? Buffer.of())))
      yield* /^CSAF:\s*(\S+)/i.exec(line)?.slice(1) ?? [];
  }
  if (protocol === "https:" && /[a-z]$/i.test(host)) yield `https://csaf.data.security.${host}`;
}

async function discover(fetcher: Fetcher, domain: URL): Promise<Listing> {
  let firstFailure: string | undefined;
  for await (const url of metadataUrls(fetcher, domain)) {
    const metadata = await readJson(fetcher, linked(url, domain.href)).catch((error: unknown) => {
      firstFailure ??= failureOf(error);
      return null;
    });
    if (metadata?.distributions) return listMetadata(fetcher, linked(url, domain.href), metadata);
  }
  throw new Unreachable(
    `${domain.host} has no provider-metadata.json that can be found${firstFailure ? ` (${firstFailure})` : ""}`,
  );
}

/** Lists a provider that is given as a domain, or as the URL of its metadata, of a ROLIE feed or of a directory. */
export async function listProvider(fetcher: Fetcher, provider: string): Promise<Listing> {
  const url = new URL(providerUrl(provider));
  if (url.pathname === "/") return discover(fetcher, url);
  if (!url.pathname.endsWith(".json")) return { documents: await requireDirectory(fetcher, url.href), keyUrls: [] };
  const content = await readJson(fetcher, url.href);
  if (content.feed === undefined) return listMetadata(fetcher, url.href, content);
  return { documents: listFeed(url.href, object(content.feed)), keyUrls: [] };
}
