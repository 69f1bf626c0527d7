// Puts a doubt on the clean components of a release that is past its end of security support.
import { distinctDoubts, doubt, type Doubt, type Known } from "../../domain/coverage/doubt.js";
import { endOfLifeDoubt, type InUse, type SupportedProduct } from "../../domain/coverage/end-of-life.js";
import { memoize } from "../../domain/matching/memoize.js";
import type { Inventory } from "../../domain/sbom/component.js";
import type { JudgedTarget } from "../../domain/scan/judge.js";
import { nixosReleaseOf, releaseOf } from "../../domain/scan/releases-in-use.js";
import { definePack } from "../../warehouse/datasets/dataset.js";
import { type Generation, perGeneration } from "../../warehouse/generations/generation.js";
import { LEDGER } from "../../warehouse/ledger/datasets.js";
import type { Builder } from "../../warehouse/publish/builder.js";
import { wasLoaded } from "../status/coverage.js";

/** Each product's releases, with the ends of their support. */
export const SUPPORT = definePack({ name: "support", version: 1, optional: true, inputs: LEDGER });

export const SUPPORT_BUILDER: Builder = {
  dataset: SUPPORT,
  records: {
    supportedProduct({ id, current }, { writer }) {
      if (current) writer.pack(SUPPORT).put(id, JSON.stringify(current));
      else writer.pack(SUPPORT).delete(id);
    },
  },
};

const productNamed = perGeneration((generation) =>
  memoize((name: string) => generation.pack(SUPPORT).json(name) as SupportedProduct | null),
);

export function doubtOnRelease(generation: Generation, release: InUse | null, time: string): Doubt | null {
  const product = release && productNamed(generation)(release.product);
  return release && product && endOfLifeDoubt(product, release.version, time);
}

/** Returns an inventory's judgements with those doubts, and each doubt once more for the scan as a whole. */
export function withEndOfLife(
  generation: Generation,
  inventory: Inventory,
  judged: JudgedTarget[],
  time: string,
): Known<JudgedTarget[]> {
  if (!wasLoaded(generation.manifest, "endoflife")) return { value: judged, doubts: [] };
  const nixos = nixosReleaseOf(inventory);
  const doubts: Doubt[] = [];
  const value = judged.map((one) => {
    const release = releaseOf(one, nixos);
    if (release && !productNamed(generation)(release.product))
      doubts.push(doubt("unknown_support", `the data on end of life does not list ${release.product}`));
    const ended = doubtOnRelease(generation, release, time);
    if (!ended) return one;
    doubts.push(ended);
    return one.value.length > 0 ? one : { ...one, doubts: [...one.doubts, ended] };
  });
  return { value, doubts: distinctDoubts(doubts) };
}
