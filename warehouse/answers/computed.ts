import { NotBuilt } from "../../domain/errors.js";
import { COMPUTED } from "../packs.js";
import type { COMPUTATIONS, ComputedName } from "../recompute/index.js";
import type { View } from "./coverage.js";

export type Computed<Name extends ComputedName> = Awaited<ReturnType<(typeof COMPUTATIONS)[Name]>> & {
  computedAt: string;
  generation: number;
};

/** Throws until the recompute workflow has written it. */
export function computedAnswer<Name extends ComputedName>({ snapshot }: View, name: Name): Computed<Name> {
  const answer = snapshot.pack(COMPUTED).json(name) as Computed<Name> | null;
  if (!answer)
    throw new NotBuilt(
      "This has not been computed yet. The recompute workflow does it after an ingest and every 30 minutes.",
    );
  return answer;
}
