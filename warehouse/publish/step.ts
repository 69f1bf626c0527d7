import type { Manifest } from "../../buckets/generations/manifest.js";
import { hasConfidentialData, manifestOfScope, type Scope } from "../datasets/confidential.js";
import type { Dataset } from "../datasets/dataset.js";
import type { DatasetStore } from "../datasets/schema.js";
import { DatasetWriter, type ReportProgress } from "../datasets/writer.js";
import { withGeneration } from "../generations/generation.js";
import { activeBuilders, type Builder } from "./builder.js";
import { ShardBuilder } from "./shard-builder.js";
import type { PendingGeneration, ShardResult } from "./work.js";

/** What every step of a publish is given. */
export interface StepInput {
  store: DatasetStore;
  builders: readonly Builder[];
  pending: PendingGeneration;
  progress: ReportProgress;
}

export interface Step {
  /** The manifest that it reads. */
  manifest: Manifest;
  /** Returns the datasets that it reads, given the builders that take part. */
  reads(builders: readonly Builder[]): Dataset[];
  run(shard: ShardBuilder): Promise<void>;
}

function runInScope({ store, builders, pending }: StepInput, step: Step, scope: Scope): Promise<ShardResult> {
  const active = activeBuilders(builders, pending, scope);
  const opened = { manifest: manifestOfScope(step.manifest, scope), datasets: [...new Set(step.reads(active))] };
  return withGeneration(store, opened, (generation) =>
    DatasetWriter.with(store, { layer: pending.moment.generation, scope }, async (writer) => {
      const shard = new ShardBuilder(generation, writer, pending, active, scope);
      await step.run(shard);
      return shard.finish();
    }),
  );
}

/** Runs one shard of a step: first on the public data, and then apart from it on the confidential, if there is any. */
export async function runStep(input: StepInput, step: Step): Promise<ShardResult> {
  const result = await runInScope(input, step, "public");
  if (!hasConfidentialData(step.manifest)) return result;
  const confidential = await runInScope(input, step, "confidential");
  return {
    ...result,
    additions: [...result.additions, ...confidential.additions],
    confidentialTouched: confidential.touched,
    observed: { ...result.observed, ...confidential.observed },
    growth: { ...result.growth, ...confidential.growth },
  };
}
