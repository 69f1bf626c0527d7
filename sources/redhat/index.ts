// Red Hat's own word on every CVE in its products, fixed or not.
import { mapConcurrently } from "../../domain/common/lists.js";
import { DAY, HOUR } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import { readCheckedHead } from "../http/files.js";
import type { Source, SourceContext } from "../source.js";
import {
  ARCHIVE_POINTER,
  type Cursor,
  dateOfArchive,
  listDocuments,
  readArchiveName,
  readFeed,
  readList,
} from "./feed.js";
import { ECOSYSTEM, identifyVex, readVexRecord, rpmsNamedIn } from "./record.js";

/** The legacy feed, and the one that replaces it. */
const FEEDS = ["vex", "vex-feed"];
/** The live upstream is one part, whichever feed serves it. */
const LIVE_PART = "vex";

/** Returns the newest feed that the upstream serves, and the name of its archive. */
async function findLiveFeed(context: SourceContext): Promise<{ url: string; archive: string }> {
  for (const feed of FEEDS.toReversed()) {
    const url = `${context.url("redhat")}/${feed}`;
    const archive = await readArchiveName(context, url);
    if (archive !== null) return { url, archive };
  }
  throw new BadDownload(`neither of Red Hat's feeds has an ${ARCHIVE_POINTER}`);
}

export const redhat: Source<{ url: string }, Cursor> = {
  name: "redhat",
  parserVersion: 1,
  claims: { advisory: readVexRecord },
  about: {
    title: "Red Hat VEX",
    homepage: "https://security.access.redhat.com/data/csaf/v2/",
    licence: "CC-BY-4.0",
    credit: "Copyright Red Hat, Inc. Stored in a shortened form.",
  },
  vendor: { ecosystems: [ECOSYSTEM] },
  every: HOUR,
  tolerance: { staleAfter: DAY, silentAfter: 7 * DAY },
  optionalInMirror: true,
  overlappingParts: true,
  waveOf: () => 3,
  identify: identifyVex,
  packagesNamedIn: rpmsNamedIn,

  async plan(context) {
    if (context.mirror === null) return [{ part: LIVE_PART, job: { url: (await findLiveFeed(context)).url } }];
    const parts = await mapConcurrently(FEEDS, 2, async (part) => {
      const url = `${context.mirror ?? ""}/${part}`;
      const hasArchive = (await context.fetcher.probe(`${url}/${ARCHIVE_POINTER}`, null)) !== "absent";
      return hasArchive || (await listDocuments(context, url)).length > 0 ? [{ part, job: { url } }] : [];
    });
    return parts.flat().length > 0 ? parts.flat() : null;
  },

  read: ({ url }, context) => readFeed(url, context),

  // The documents that have changed since the archive was made lie beside it, as they do upstream.
  async copy(folder, context) {
    const { url, archive } = await findLiveFeed(context);
    await folder.download(`${LIVE_PART}/${archive}`, `${url}/${archive}`, readCheckedHead);
    const changes = (await readList(context, url, "changes.csv")) ?? [];
    const later = changes.filter(({ time }) => time >= (dateOfArchive(archive) ?? ""));
    await mapConcurrently(later, 4, ({ path }) =>
      folder.attempt(() => folder.download(`${LIVE_PART}/${path}`, `${url}/${path}`)),
    );
    const deletions = (await readList(context, url, "deletions.csv")) ?? [];
    for (const [name, rows] of Object.entries({ "changes.csv": later, "deletions.csv": deletions }))
      await folder.write(`${LIVE_PART}/${name}`, rows.map(({ path, time }) => `"${path}","${time}"\n`).join(""));
    const replaced = (await folder.read(`${LIVE_PART}/${ARCHIVE_POINTER}`))?.toString().trim();
    await folder.write(`${LIVE_PART}/${ARCHIVE_POINTER}`, archive);
    if (replaced && replaced !== archive && /^[\w.-]+\.zst$/.test(replaced))
      await folder.remove(`${LIVE_PART}/${replaced}`);
  },
};
