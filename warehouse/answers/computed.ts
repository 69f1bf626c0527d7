import { NotBuilt } from "../../domain/errors.js";
import { text } from "../../domain/json.js";
import { COMPUTED } from "../packs.js";
import type { COMPUTATIONS, ComputedName } from "../recompute/index.js";
import { requireLoaded, type View } from "./coverage.js";

export type Computed<Name extends ComputedName> = Awaited<ReturnType<(typeof COMPUTATIONS)[Name]>> & {
  computedAt: string;
  lastUpdated: string;
  generation: number;
};

/** Throws until the recompute workflow has written it from all of `sources`. */
export function computedAnswer<Name extends ComputedName>(
  view: View,
  name: Name,
  sources: readonly string[] = [],
): Computed<Name> {
  const { snapshot } = view;
  for (const source of sources) requireLoaded(view, source);
  const used = text(snapshot.manifest.followers.recompute?.sources)?.split(",") ?? [];
  const answer = sources.every((source) => used.includes(source))
    ? (snapshot.pack(COMPUTED).json(name) as Computed<Name> | null)
    : null;
  if (!answer)
    throw new NotBuilt(
      "This has not been computed yet. The recompute workflow does it after an ingest and every 30 minutes.",
    );
  return { ...answer, lastUpdated: answer.computedAt };
}
