import { object, objects, text } from "../../domain/common/json.js";
import { counted } from "../../domain/common/text.js";
import { DAY, HOUR, latest } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import { type PlanContext, type PlannedPart, rawRecord, type Source, type SourceContext } from "../source.js";
import { fetchListing, releasesIn } from "./listing.js";

interface Job {
  series: string;
  url: string;
}

interface Cursor {
  /** How many releases the series had when it was last read. */
  count: number;
}

const SERIES = /^\d\d\.\d\d$/;
/** Only this many of the newest series are listed again once loaded. Older series get no further releases. */
const ACTIVE_SERIES = 3;

const listingUrl = (context: SourceContext, prefix: string): string =>
  `${context.url("nix-releases")}/?list-type=2&delimiter=/&prefix=${prefix}`;

export const releases: Source<Job, Cursor> = {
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

  plan: (context) => (context.mirror === null ? planLive(context) : planMirror(context, context.mirror)),

  async read({ series, url }, context) {
    const listing = await fetchListing(context.fetcher, url);
    if (listing.folders.length === 0) throw new BadDownload(`the listing of ${series} is empty`);
    const listed = releasesIn(listing);
    if (listed.length < (context.cursor?.count ?? 0))
      throw new BadDownload(
        `the listing of ${series} has shrunk to ${counted(listed.length, "release")}. ` +
          "To accept that, ingest with --full",
      );
    if (listed.length !== context.cursor?.count) context.sink.update(rawRecord(series, { series, releases: listed }));
    return { cursor: { count: listed.length }, whole: context.cursor === null };
  },
};

const seriesAmong = (names: string[]): string[] => names.filter((name) => SERIES.test(name)).sort();

async function planLive(context: PlanContext<Cursor>): Promise<PlannedPart<Job>[]> {
  const { folders } = await fetchListing(context.fetcher, listingUrl(context, "nixos/"));
  const allSeries = seriesAmong(folders);
  if (allSeries.length === 0) throw new BadDownload("the release bucket lists no series");
  return allSeries.map((series, at) => {
    const isFinal = at < allSeries.length - ACTIVE_SERIES && context.cursor(series) !== null;
    return { part: series, job: isFinal ? undefined : { series, url: listingUrl(context, `nixos/${series}/`) } };
  });
}

async function planMirror({ fetcher }: SourceContext, mirror: string): Promise<PlannedPart<Job>[] | null> {
  const files = await fetcher.list(mirror);
  const allSeries = seriesAmong(files.map((name) => name.replace(/\.xml$/i, "")));
  if (allSeries.length === 0) return null;
  return allSeries.map((series) => ({ part: series, job: { series, url: `${mirror}/${series}.xml` } }));
}
