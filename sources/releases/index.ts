import { object, objects, text } from "../../domain/common/json.js";
import { counted } from "../../domain/common/text.js";
import { DAY, HOUR, latest } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import { shortUrlName } from "../http/fetcher.js";
import { rawRecord, type Source, type SourceContext } from "../source.js";
import { readListing, releasesIn } from "./listing.js";

const SERIES = /^\d\d\.\d\d$/;
/** Older series get no further releases. */
const STILL_MOVING = 3;

async function listAll({ fetcher }: SourceContext, url: string) {
  const [folders, pages] = [[] as string[], new Map<string, string | null>()];
  for (let token: string | null = ""; token !== null;) {
    const page = await readListing(
      shortUrlName(url),
      await fetcher.require(token === "" ? url : `${url}&continuation-token=${encodeURIComponent(token)}`),
    );
    folders.push(...page.folders);
    for (const [name, time] of page.pages) pages.set(name, time);
    if (page.next !== null && (!url.includes("?") || page.next === token))
      throw new BadDownload(`${shortUrlName(url)} is cut short: it is only one page of the listing`);
    token = page.next;
  }
  return { folders, pages };
}

const listingUrl = (context: SourceContext, prefix: string): string =>
  `${context.url("nix-releases")}/?list-type=2&delimiter=/&prefix=${prefix}`;

export const releases: Source<{ series: string; url: string }, { count: number }> = {
  name: "releases",
  parserVersion: 1,
  about: {
    title: "The release history of NixOS",
    homepage: "https://releases.nixos.org",
    licence: "A public listing",
    credit: "The NixOS infrastructure team.",
  },
  every: HOUR,
  tolerance: { staleAfter: DAY, silentAfter: 21 * DAY },
  optionalInMirror: true,
  identify: (record) => ({
    id: text(object(record).series) ?? "",
    record,
    modifiedAt: latest(objects(object(record).releases).map(({ publishedAt }) => text(publishedAt))),
    warnings: [],
  }),

  async plan(context) {
    const { mirror, fetcher } = context;
    const names =
      mirror === null
        ? (await listAll(context, listingUrl(context, "nixos/"))).folders
        : (await fetcher.list(mirror)).map((name) => name.replace(/\.xml$/i, ""));
    const all = names.filter((name) => SERIES.test(name)).sort();
    if (all.length === 0 && mirror === null) throw new BadDownload("the release bucket lists no series");
    const parts = all.map((series, at) => {
      const settled = mirror === null && at < all.length - STILL_MOVING && context.cursor(series) !== null;
      return {
        part: series,
        job: settled
          ? undefined
          : { series, url: mirror === null ? listingUrl(context, `nixos/${series}/`) : `${mirror}/${series}.xml` },
      };
    });
    return parts.length > 0 ? parts : null;
  },

  async read({ series, url }, context) {
    const { folders, pages } = await listAll(context, url);
    if (folders.length === 0) throw new BadDownload(`the listing of ${series} is empty`);
    const listed = releasesIn(folders, pages);
    if (listed.length < (context.cursor?.count ?? 0))
      throw new BadDownload(
        `the listing of ${series} has shrunk to ${counted(listed.length, "release")}. To accept that, ingest with --full`,
      );
    if (listed.length !== context.cursor?.count) context.sink.update(rawRecord(series, { series, releases: listed }));
    return { cursor: { count: listed.length }, whole: context.cursor === null };
  },
};
