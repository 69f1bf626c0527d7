import type { ClaimKind, ClaimOptions, ClaimReaders, ClaimTypes } from "../../domain/claims/kinds.js";
import { sourcesClaiming } from "../../sources/registry.js";
import type { Source } from "../../sources/source.js";
import type { Generation } from "../generations/generation.js";
import { readRecord } from "./records.js";

/** Reads what a stored record claims. Throws if its source makes no claims of that kind. */
export function readClaim<Kind extends ClaimKind>(
  generation: Generation,
  { source, kind, hash }: { source: Source; kind: Kind; hash: string },
  options: ClaimOptions = {},
): ClaimTypes[Kind] {
  const read: ClaimReaders[Kind] = source.claims?.[kind];
  if (!read) throw new Error(`The source ${source.name} makes no claims of the kind ${kind}.`);
  return read(readRecord(generation, hash), options);
}

/** Returns the test of whether an address is that of a readable record which makes a kind of claim. */
export function addressTestFor(kind: ClaimKind): (address: string) => boolean {
  const prefixes = sourcesClaiming(kind).map(({ name }) => `${name}/`);
  return (address) => prefixes.some((prefix) => address.startsWith(prefix));
}
