// Everything that a store says, in a form that does not depend on how it is laid out in files.
import { canonicalJson } from "../../domain/canonical-json.js";
import { TABLES } from "../../warehouse/datasets.js";
import { PACKS } from "../../warehouse/packs.js";

export async function contentsOf(lake) {
  const tables = {};
  for (const { name } of TABLES)
    tables[name] = (await lake.sql(`FROM ${name}`)).map((row) => canonicalJson(row)).sort();
  const packs = await lake.read((snapshot) =>
    Object.fromEntries(
      PACKS.map((pack) => [
        pack.name,
        Object.fromEntries([...snapshot.pack(pack).entries()].map(([key, value]) => [key, String(value)])),
      ]),
    ),
  );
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
