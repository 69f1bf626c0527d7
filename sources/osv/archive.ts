// Reads the OSV records of a git repository, in JSON or YAML, back to the schema of 2021.
import { isObject, object, objects } from "../../domain/common/json.js";
import { decodeText } from "../../domain/common/text.js";
import { parseYamlRecord } from "../formats/yaml-record.js";
import type { SourceArchive } from "../source.js";

/** A file with an id and one of these is an OSV record. The Go database has other files under the same ids. */
const OSV_FIELDS = ["affected", "affects", "modified"];

/** Returns a record from before schema 0.8, which had one package and ranges without events, in today's form. */
function inCurrentSchema(value: unknown): unknown {
  const record = object(value);
  if ("affected" in record || !isObject(record.package)) return record;
  const { ranges, versions } = object(record.affects);
  const withEvents = objects(ranges).map(({ introduced, fixed, ...range }) => ({
    ...range,
    events: [{ introduced: introduced ? introduced : "0" }, ...(fixed ? [{ fixed }] : [])],
  }));
  return { ...record, affected: [{ package: record.package, ranges: withEvents, versions }] };
}

export const OSV_ARCHIVE: SourceArchive = {
  repositories: ["github/advisory-database", "pypa/advisory-database", "golang/vulndb", "rustsec/advisory-db#osv"],
  holds: (path) => /\.(json|ya?ml)$/i.test(path) && !/(^|\/)(\.|testdata\/)/.test(path),
  recordsIn(path, bytes) {
    const content = decodeText(bytes);
    const value: unknown = /\.json$/i.test(path) ? JSON.parse(content) : parseYamlRecord(content);
    const isRecord = isObject(value) && "id" in value && OSV_FIELDS.some((field) => field in value);
    return isRecord ? [value] : [];
  },
  inCurrentSchema,
};
