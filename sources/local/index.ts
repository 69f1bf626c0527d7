// The operator's own advisories: a folder of OSV records, one to a file, as JSON or YAML.
import { MINUTE } from "../../domain/common/time.js";
import { parseYamlRecord } from "../formats/yaml-record.js";
import { readOsvRecord } from "../osv/record.js";
import type { Source } from "../source.js";
import { asRecords, digestOfFiles, readAdvisoryFiles } from "./folder.js";
import { guessPackages, identifyLocalAdvisory } from "./record.js";

const SETTING = "local-advisories";
const part = "advisories";

interface Cursor {
  /** A hash over the names and contents of the folder's files. */
  digest: string;
}

export const local: Source<{ folder: string }, Cursor> = {
  name: "local",
  parserVersion: 2,
  claims: { advisory: (record, options) => ({ ...readOsvRecord(record, options), provider: "local" }) },
  about: {
    title: "The operator's own advisories",
    homepage: "",
    licence: "The operator's own",
    credit: "This server's operator.",
  },
  settings: { [SETTING]: { takes: "dir", help: "your own advisories, as OSV records in JSON or YAML" } },
  confidential: true,
  waveOf: () => 1,
  every: 5 * MINUTE,
  tolerance: { staleAfter: Infinity, silentAfter: Infinity },
  optionalInMirror: true,
  // Deleting a file is how the operator removes an advisory.
  wholeSet: true,
  mayShrink: true,
  parse: parseYamlRecord,
  identify: identifyLocalAdvisory,
  packagesNamedIn: guessPackages,

  // Without the setting the stored advisories stay, because forgetting a flag must not make a scan clean.
  async plan({ files, cursor }) {
    const folder = files[SETTING];
    if (folder === undefined) return null;
    const isUnchanged = cursor(part)?.digest === digestOfFiles(await readAdvisoryFiles(folder));
    return [isUnchanged ? { part } : { part, job: { folder } }];
  },

  async read({ folder }, { sink }) {
    const files = await readAdvisoryFiles(folder);
    await sink.copy(`the folder of --${SETTING}`, asRecords(files), null);
    return { cursor: { digest: digestOfFiles(files) } };
  },
};
