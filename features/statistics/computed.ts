import { NotBuilt } from "../../domain/common/errors.js";
import { text } from "../../domain/common/json.js";
import { type ReadContext, requireLoaded } from "../status/coverage.js";
import { COMPUTED } from "./datasets.js";
import type { COMPUTATIONS, ComputedName } from "./recompute.js";

export type Computed<Name extends ComputedName> = Awaited<ReturnType<(typeof COMPUTATIONS)[Name]>> & {
  computedAt: string;
  lastUpdated: string;
  generation: number;
};

/** Reads an answer of the recompute workflow. Throws until that has computed it with all of `sources` loaded. */
export function readComputedAnswer<Name extends ComputedName>(
  context: ReadContext,
  name: Name,
  sources: readonly string[] = [],
): Computed<Name> {
  const { generation } = context;
  for (const source of sources) requireLoaded(context, source);
  const used = text(generation.manifest.followers.recompute?.sources)?.split(",") ?? [];
  const usedEverySource = sources.every((source) => used.includes(source));
  const answer = usedEverySource ? (generation.pack(COMPUTED).json(name) as Computed<Name> | null) : null;
  if (!answer)
    throw new NotBuilt(
      "This has not been computed yet. The recompute workflow does it after an ingest and every 30 minutes.",
    );
  return { ...answer, lastUpdated: answer.computedAt };
}
