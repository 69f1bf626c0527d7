// The second step of a publish: everything that the changed records name is derived again.
import type { Store } from "../../buckets/store.js";
import { compareText, sortedSet } from "../../domain/lists.js";
import { withAdditions } from "../datasets.js";
import { HISTORY, LINKS, RECORDS, TIMELINES } from "../packs.js";
import { cveKey, linksOf } from "../records.js";
import { Snapshot } from "../snapshot.js";
import type { Derived, Draft } from "./batch.js";
import { deriveCve } from "./cve.js";
import { Derivation, type Progress } from "./derivation.js";
import { readHandoff, type Shard } from "./handoff.js";
import { Output } from "./output.js";

export async function reconcileShard(
  store: Store,
  { manifest, moment }: Draft,
  observed: readonly Derived[],
  shard: Shard,
  progress: Progress,
): Promise<Derived> {
  const touched = new Map<string, string[]>();
  for (const file of observed.flatMap((derived) => derived.touched ?? [])) {
    for (const [key, names] of await readHandoff<string[]>(store, file, shard))
      touched.set(key, [...(touched.get(key) ?? []), ...names]);
  }
  const soFar = withAdditions(
    manifest,
    observed.flatMap(({ additions }) => additions),
  );
  const snapshot = await Snapshot.open(store, soFar, [RECORDS, TIMELINES, LINKS, HISTORY]);
  return snapshot.use(() =>
    Output.with(store, moment.generation, (output) => {
      const into = new Derivation(output);
      let done = 0;
      for (const [key, names] of [...touched].sort(([a], [b]) => compareText(a, b))) {
        progress(done++, touched.size);
        const known = linksOf(snapshot, key);
        const links = sortedSet([...known, ...names]);
        if (links.length > known.length) output.pack(LINKS).put(key, JSON.stringify(links));
        deriveCve({ id: key.slice(cveKey("").length), links, moment }, snapshot, into);
      }
      return into.finish();
    }),
  );
}
