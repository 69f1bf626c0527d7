// Everything that a store says, in a form that does not depend on how it is laid out in files.
import { canonicalJson } from "../../domain/common/canonical-json.js";
import { SCHEMA } from "../../features/schema.js";
import { COMPUTED } from "../../features/statistics/datasets.js";
import { SEARCH } from "../../warehouse/search/dataset.js";
import { loadSearchSegments } from "../../warehouse/search/find.js";
import { COLUMNS, FLAGS } from "../../warehouse/search/segment.js";

export async function contentsOf(lake) {
  const tables = {};
  for (const { name } of SCHEMA.tables)
    tables[name] = (await lake.sql(`FROM ${name}`)).map((row) => canonicalJson(row)).sort();
  const packs = await lake.read((generation) =>
    Object.fromEntries(
      SCHEMA.packs
        .filter((pack) => pack !== SEARCH && pack !== COMPUTED)
        .map((pack) => [
          pack.name,
          Object.fromEntries([...generation.pack(pack).entries()].map(([key, value]) => [key, String(value)])),
        ]),
    ),
  );
  packs.search = await lake.read(indexedDocuments);
  // The order of a snapshot's members carries no meaning.
  for (const [id, history] of Object.entries(packs.history)) packs.history[id] = JSON.parse(history);
  const { counts, lastChange } = await lake.manifest();
  return {
    tables,
    packs,
    lastChange,
    counts: Object.fromEntries(Object.entries(counts).filter(([, count]) => count !== 0)),
  };
}

/** The search index turned back into documents, since its files differ with every history of merges. */
function indexedDocuments(generation) {
  const documents = {};
  for (const { segment, replaced } of loadSearchSegments(generation)) {
    const own = Array.from(replaced, (gone, at) =>
      gone || segment.column(at, FLAGS) === 0
        ? []
        : (documents[segment.keys.at(at)] = [segment.columns.slice(at * COLUMNS, (at + 1) * COLUMNS).join()]),
    );
    for (let term = 0; term < segment.terms.count; term++)
      for (const postings = segment.postingsAt(term); postings.next();)
        own[postings.document].push(`${segment.terms.at(term)} ${postings.mark} ${postings.positions()}`);
  }
  return documents;
}

/** Every object of a bucket, for searching. */
export async function bucketText(bucket) {
  const objects = await Promise.all((await bucket.list("")).map(({ key }) => bucket.read(key)));
  return objects.map((bytes) => bytes?.toString("latin1")).join("\n");
}
