import type { Store } from "../../buckets/store.js";
import { epssDays } from "../datasets.js";
import { epssBlocksQuery } from "../epss.js";
import { EPSS_INDEX } from "../packs.js";
import { parquet } from "../tables/database.js";
import type { Derived, Draft } from "./batch.js";
import { Derivation } from "./derivation.js";
import { Output } from "./output.js";

export function indexEpss(store: Store, { manifest }: Draft): Promise<Derived> {
  return Output.with(store, manifest.generation, async (output) => {
    for (const day of epssDays(manifest).slice(-1)) {
      const query = epssBlocksQuery(parquet([await store.fetch(day)]));
      const blocks = await (await output.database()).rows<{ key: string; block: string }>(query);
      for (const { key, block } of blocks) output.pack(EPSS_INDEX).put(key, block);
    }
    return new Derivation(output).finish();
  });
}
