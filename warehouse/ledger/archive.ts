// What the upstreams' own archives say about the time before this store's first observations. It is kept apart from the
// ledger, so that loading it changes nothing that the store has observed.
import { RECORD_DICTIONARY } from "../../sources/dictionary.js";
import { definePack, defineTable } from "../datasets/dataset.js";

/** Release 0.1.0 would drop these datasets in a rebuild, so a store that has them states a format which it refuses. */
export const ARCHIVE_FORMAT = 2;

/** Every version of every record in an archive, as RFC 8785 JSON, by its SHA-256. */
export const UPSTREAM_RECORDS = definePack({
  name: "upstream_records",
  version: 1,
  permanent: true,
  format: ARCHIVE_FORMAT,
  dictionary: RECORD_DICTIONARY,
});

export const UPSTREAM_FILES = defineTable({
  name: "upstream_files",
  version: 1,
  permanent: true,
  format: ARCHIVE_FORMAT,
  about: "Each file that a commit of a backfilled repository changed, and all files of the first commit that was read",
  columns: {
    source: ["VARCHAR", "The source's name"],
    archive: ["INTEGER", "The repository's number in this store"],
    position: ["INTEGER", "The commit's place on the branch; later commits have higher numbers"],
    commit_id: ["VARCHAR", "The commit"],
    committed_at: ["TIMESTAMP", "Its time, and never earlier than that of the commit before"],
    path: ["VARCHAR", "The file, or FILE#ID for an entry of a catalogue"],
    id: ["VARCHAR", "The id of the record in it; null if it was deleted or is broken"],
    hash: ["VARCHAR", "SHA-256 of the record's RFC 8785 form"],
    problem: ["VARCHAR", "Why it was skipped"],
  },
  orderBy: "archive, position",
});
