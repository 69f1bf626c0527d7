import { Refusal } from "../../domain/common/errors.js";
import { isObject, type JsonObject } from "../../domain/common/json.js";
import type { Failure, PartHealth } from "../../domain/coverage/health.js";

/** The newest format that this release reads. Raise it when the permanent data or the manifest changes shape. */
export const FORMAT = 2;
/** A store keeps this format until it holds something that needs a later one. */
const FIRST_FORMAT = 1;

export interface FileRef {
  key: string;
  bytes: number;
  sha256: string;
  /** The first generation that named it. */
  addedIn?: number;
}

export interface Segment extends FileRef {
  /** The newest generation whose rows it holds. Segments of one layer never overlap. */
  layer: number;
  rows: number;
  /** In a dataset of whole files, which one this is: an EPSS day. */
  label?: string;
}

export interface StoredDataset {
  version: number;
  /** False for a dataset that can be derived again. Release 0.1.0 does not say. */
  permanent?: boolean;
  /** Oldest first. */
  segments: Segment[];
}

export interface PartState extends PartHealth {
  /** A cursor means nothing to the other kind of origin. */
  origin: "mirror" | "live";
  cursor: JsonObject | null;
  /** How far back this part's history reaches. */
  firstLoadedAt: string | null;
  /** What the last accepted full copy held. */
  inventory: FileRef | null;
  /** The upstream's own name for its release. */
  release: string | null;
}

export interface SourceState {
  parts: Record<string, PartState>;
  /** A failure to find out which parts there are. */
  failure: Failure | null;
  /** The operator has left the whole source out. */
  leftOut?: true;
}

/** A generation: everything that a reader needs, and nothing that can change. */
export interface Manifest {
  format: number;
  generation: number;
  createdAt: string;
  /** The time of the newest observation. */
  observedAt: string | null;
  /** Where a wrong clock dated observations in the future: those of the generations `before` were made by `time`. */
  misdated?: { before: number; time: string }[];
  sample: boolean;
  /** The latest batches with what they did, so that a retried publish is recognised. */
  batches: PublishedBatch[];
  /** The sequence number of the last entry in `changes`. */
  lastChange: number;
  /** Current records by collection. */
  counts: Record<string, number>;
  sources: Record<string, SourceState>;
  /** By source, the `parserVersion` that the derived datasets were built with. It is 1 where it is missing. */
  parsers?: Record<string, number | undefined>;
  /** The cursors of the workflows that derive from published generations, and that of the backfill. */
  followers: Record<string, JsonObject | undefined>;
  datasets: Record<string, StoredDataset>;
}

export interface PublishedBatch {
  id: string;
  generation: number;
  snapshots: number;
  /** New observations by collection. */
  changed: Record<string, number>;
}

export const EMPTY_MANIFEST: Manifest = {
  format: FIRST_FORMAT,
  generation: 0,
  createdAt: new Date(0).toISOString(),
  observedAt: null,
  sample: false,
  batches: [],
  lastChange: 0,
  counts: {},
  sources: {},
  followers: {},
  datasets: {},
};

export function parseManifest(bytes: Buffer, name: string): Manifest {
  let value: unknown;
  try {
    value = JSON.parse(bytes.toString());
  } catch {
    throw new Refusal(`The manifest ${name} is damaged: it is not JSON.`);
  }
  if (isObject(value) && typeof value.format === "number" && value.format > FORMAT) {
    throw new Refusal(
      `The store has format ${value.format}, and this release reads formats up to ${FORMAT}. Upgrade Vulnlake.`,
    );
  }
  if (!isObject(value) || Object.keys(EMPTY_MANIFEST).some((field) => !(field in value))) {
    throw new Refusal(`The manifest ${name} is damaged: fields are missing.`);
  }
  return value as unknown as Manifest;
}

export function segmentsOf(manifest: Manifest, dataset: string): Segment[] {
  return manifest.datasets[dataset]?.segments ?? [];
}

export function filesOf(manifest: Manifest): FileRef[] {
  const parts = Object.values(manifest.sources).flatMap((source) => Object.values(source.parts));
  return [
    ...Object.values(manifest.datasets).flatMap(({ segments }) => segments),
    ...parts.flatMap(({ inventory }) => inventory ?? []),
  ];
}
