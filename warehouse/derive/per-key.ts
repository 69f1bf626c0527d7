// The second step of a publish: everything that the changed records name is derived again.
import type { Store } from "../../buckets/store.js";
import { compareText, sortedSet } from "../../domain/lists.js";
import { type Shard } from "../../domain/shards.js";
import { withAdditions } from "../datasets.js";
import { linksOf, parseLinkKey } from "../links.js";
import { FACTS, HISTORY, LINKS, PACKAGES, RECORDS, TIMELINES } from "../packs.js";
import { Snapshot } from "../snapshot.js";
import { derivePackage } from "./advisory.js";
import type { Derived, Draft } from "./batch.js";
import { deriveCve } from "./cve.js";
import { Derivation, type Progress, type Touch } from "./derivation.js";
import { readHandoff } from "./handoff.js";
import { Output } from "./output.js";

export async function reconcileShard(
  store: Store,
  { manifest, moment, rebuild, addedParts = [] }: Draft,
  observed: readonly Derived[],
  shard: Shard,
  progress: Progress,
): Promise<Derived> {
  const touched = new Map<string, Touch[]>();
  for (const file of observed.flatMap((derived) => derived.touched ?? [])) {
    for (const [key, touch] of await readHandoff<Touch>(store, file, shard))
      touched.set(key, [...(touched.get(key) ?? []), touch]);
  }
  const soFar = withAdditions(
    manifest,
    observed.flatMap(({ additions }) => additions),
  );
  const snapshot = await Snapshot.open(store, soFar, [RECORDS, TIMELINES, LINKS, HISTORY, PACKAGES, FACTS]);
  return snapshot.use(() =>
    Output.with(store, moment.generation, (output) => {
      const into = new Derivation(output);
      let done = 0;
      for (const [key, touches] of [...touched].sort(([a], [b]) => compareText(a, b))) {
        progress(done++, touched.size);
        const [kind, name] = parseLinkKey(key);
        const known = linksOf(snapshot, kind, name);
        const links = sortedSet([...known, ...touches.flatMap(([added]) => added)]);
        if (links.length > known.length) output.pack(LINKS).put(key, JSON.stringify(links));
        if (kind === "cve") deriveCve({ id: name, links, moment, rebuild, addedParts }, snapshot, into);
        if (kind === "package")
          derivePackage(
            name,
            touches.flatMap(([, updates]) => updates),
            snapshot,
            into,
          );
      }
      return into.finish();
    }),
  );
}
