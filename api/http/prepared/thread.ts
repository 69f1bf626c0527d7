// The entry point of the thread that writes prepared files.
import { rename } from "node:fs/promises";
import { workerData } from "node:worker_threads";
import type { Manifest, Segment } from "../../../buckets/generations/manifest.js";
import type { StoreSettings } from "../../../buckets/store.js";
import { writePreparedFile } from "../../../features/cves/stored/prepared.js";
import { openStore } from "../../../features/schema.js";
import { withGeneration } from "../../../warehouse/generations/generation.js";
import { RECORDS } from "../../../warehouse/ledger/datasets.js";

export interface PrepareTask {
  manifest: Manifest;
  segment: Segment;
  path: string;
}

const store = await openStore(workerData as StoreSettings);

export default function run({ manifest, segment, path }: PrepareTask): Promise<void> {
  return store.withScratch((scratch) =>
    withGeneration(store, { manifest, datasets: [RECORDS] }, async (generation) => {
      const draft = scratch();
      writePreparedFile(generation, await store.fetch(segment), draft);
      await rename(draft, path);
    }),
  );
}
