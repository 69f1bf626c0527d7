import type { ClaimKind } from "../domain/claims/kinds.js";
import { Refusal } from "../domain/common/errors.js";
import { nearest } from "../domain/common/text.js";
import type { IngestRequest, Origin } from "../domain/ingest/request.js";
import { channels } from "./channels/index.js";
import { cvelist } from "./cvelist/index.js";
import { cwe } from "./cwe/index.js";
import { epss } from "./epss/index.js";
import { exploits } from "./exploits/index.js";
import { kev } from "./kev/index.js";
import { local } from "./local/index.js";
import { nixpkgs } from "./nixpkgs/index.js";
import { nvd } from "./nvd/index.js";
import { operator } from "./operator/index.js";
import { osv } from "./osv/index.js";
import { releases } from "./releases/index.js";
import { repology } from "./repology/index.js";
import type { Source } from "./source.js";
import { tracker } from "./tracker/index.js";
import { amazon } from "./amazon/index.js";
import { csaf } from "./csaf/index.js";
import { endoflife } from "./endoflife/index.js";
import { redhat } from "./redhat/index.js";

export const SOURCES: readonly Source[] = [
  cvelist,
  nvd,
  osv,
  kev,
  epss,
  cwe,
  exploits,
  tracker,
  channels,
  nixpkgs,
  releases,
  repology,
  operator,
  local,
  redhat,
  csaf,
  amazon,
  endoflife,
];

export const SOURCE_NAMES = SOURCES.map(({ name }) => name);

export function sourceNamed(name: string): Source {
  const source = SOURCES.find((candidate) => candidate.name === name.toLowerCase());
  if (source) return source;
  const meant = nearest(name, SOURCE_NAMES);
  throw new Refusal(
    `There is no source "${name}".${meant ? ` Did you mean "${meant}"?` : ""} The sources are ${SOURCE_NAMES.join(", ")}.`,
  );
}

/** Returns the sources whose records make a kind of claim. */
export function sourcesClaiming(kind: ClaimKind): Source[] {
  return SOURCES.filter(({ claims }) => claims?.[kind] !== undefined);
}

/** Whether the operator has given one of the files or folders that a source reads. */
export function isGiven({ settings = {} }: Source, { files = {} }: Origin): boolean {
  return Object.keys(settings).some((name) => name in files);
}

/** Returns the sources that an ingest reads unless it names some: all that the origin can supply, less those left out. */
export function defaultSources({ origin, leftOut = [] }: Pick<IngestRequest, "origin" | "leftOut">): Source[] {
  const hasUpstreams = origin.mirror !== null || !origin.offline;
  const available = SOURCES.filter((source) => isGiven(source, origin) || (hasUpstreams && !source.confidential));
  return available.filter(({ name }) => !leftOut.includes(name));
}
