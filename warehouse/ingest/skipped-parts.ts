// Decides which planned parts an ingest does not read: those that the operator has left out, and those that wait for a
// later wave.
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Manifest } from "../../buckets/generations/manifest.js";
import { sum } from "../../domain/common/lists.js";
import { EVERYTHING } from "../../domain/ingest/choice.js";
import type { IngestRequest } from "../../domain/ingest/request.js";
import { mirrorUrl } from "../../sources/http/mirror.js";
import { isPartChosen } from "../../sources/parts.js";
import type { PlannedPart, Source } from "../../sources/source.js";

/** A smaller mirror loads within a minute or two, and is published as one generation. */
const LARGE_MIRROR_BYTES = 200 << 20;

async function bytesInFolder(folder: string): Promise<number> {
  const names = await readdir(folder, { recursive: true });
  const stats = await Promise.all(names.map((name) => stat(join(folder, name))));
  return sum(stats.map(({ size }) => size));
}

/** Whether a first load is published in waves. An archive is not, because it stands for one moment. */
export async function loadsInWaves({ origin, asOf, only }: IngestRequest): Promise<boolean> {
  if (asOf !== undefined || only !== undefined) return false;
  const url = origin.mirror === null ? null : mirrorUrl(origin.mirror);
  if (!url?.startsWith("file:")) return true;
  // A mirror that cannot be read is reported by the sources.
  const bytes = await bytesInFolder(fileURLToPath(url)).catch(() => 0);
  return bytes >= LARGE_MIRROR_BYTES;
}

export function withSkippedParts(
  planned: PlannedPart[],
  source: Source,
  request: IngestRequest,
  manifest: Manifest,
): PlannedPart[] {
  const isWanted = ({ part }: PlannedPart): boolean => isPartChosen(source, part, request.ecosystems ?? EVERYTHING);
  const waveOf = ({ part }: PlannedPart): number => source.waveOf?.(part) ?? 2;
  const isFirstAttempt = ({ part, job }: PlannedPart): boolean => {
    const state = manifest.sources[source.name]?.parts[part];
    return job !== undefined && !state?.checkedAt && !state?.failure;
  };
  const newParts = planned.filter(isWanted).filter(isFirstAttempt);

  // A source that is ingested alone has no other to wait for.
  const ownFirstWave = request.sources.length === 1 ? Math.min(...newParts.map(waveOf)) : 1;
  const wave = Math.max(request.wave ?? Infinity, ownFirstWave);

  return planned.map((one) => {
    if (!isWanted(one)) return { part: one.part, skipped: "left_out" };
    return newParts.includes(one) && waveOf(one) > wave ? { part: one.part, skipped: "waiting" } : one;
  });
}
