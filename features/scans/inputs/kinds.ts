// Tells what kind of input a file is, and which other files its reader wants.
import { BadInput } from "../../../domain/common/errors.js";
import { asText, type InputFile, pathBeside, type TextFile } from "./file-set.js";
import type { LockFormat } from "./format.js";
import { formatByName, formatOfNamed, formatsNamedBy } from "./formats.js";
import { type Manifest, manifestAt, whyNotRead } from "./manifests.js";
import { NIX_CLOSURE_START } from "./nix/closure.js";
import { FLAKE_PATH, FLAKE_START } from "./nix/flake.js";
import { isGzip, SBOM_PATH, startOf } from "./sbom/document.js";

export type InputKind =
  | { kind: "lock"; format: LockFormat }
  | { kind: "manifest"; manifest: Manifest }
  | { kind: "unsupported"; reason: string }
  | { kind: "sbom" | "nix_closure" | "flake" | "other" };

/** Matches what an SBOM has near its start, whatever its form. */
const SBOM_START = /"bomFormat"|"spdxVersion"|^SPDXVersion:|cyclonedx\.org\/schema|spdx\.org\/rdf/im;

/** Tells whether a walk through a folder takes a file: with its bytes, by its name alone, or not at all. */
export function wantedFrom(path: string): "bytes" | "name" | null {
  const lowerCase = path.toLowerCase();
  const isReadable = formatsNamedBy(path).length > 0 || SBOM_PATH.test(lowerCase) || FLAKE_PATH.test(lowerCase);
  if (isReadable || manifestAt(path)) return "bytes";
  return whyNotRead(path) === undefined ? null : "name";
}

/** Returns the kind of a file that a user named. One that is nothing else is read as an SBOM, and refused as that. */
function kindByContent(start: string, text: () => TextFile): InputKind {
  if (SBOM_START.test(start)) return { kind: "sbom" };
  if (NIX_CLOSURE_START.test(start)) return { kind: "nix_closure" };
  if (FLAKE_START.test(start)) return { kind: "flake" };
  const format = formatOfNamed(text());
  return format ? { kind: "lock", format } : { kind: "sbom" };
}

export function kindOf(file: InputFile, text: () => TextFile = () => asText(file)): InputKind {
  const { path, bytes, isNamed } = file;
  const start = startOf(bytes);
  // Release 0.1.0 read every named file as an SBOM, so an SBOM is one under any name.
  if (isNamed && /^\{\s*"(\$schema|bomFormat|spdxVersion|SPDXID)"/.test(start) && SBOM_START.test(start))
    return { kind: "sbom" };
  const format = formatsNamedBy(path).length > 0 ? formatByName(text()) : undefined;
  if (format) return { kind: "lock", format };
  const manifest = manifestAt(path);
  if (manifest) return { kind: "manifest", manifest };
  if (FLAKE_PATH.test(path.toLowerCase())) return { kind: "flake" };
  const reason = whyNotRead(path);
  if (reason !== undefined) return { kind: "unsupported", reason };
  if (isGzip(bytes)) return { kind: "sbom" };
  if (isNamed) return kindByContent(start, text);
  // A file such as bom.xml may as well be a parts list.
  const isSbom = /\.(cdx|cyclonedx|spdx)\b/i.test(path) || /cyclonedx|spdx/i.test(start);
  return { kind: isSbom || file.problem !== undefined ? "sbom" : "other" };
}

/** Returns the paths of the files that tell more about one. A broken file has none, and is reported when it is read. */
export function relatedPaths(file: InputFile, format?: LockFormat): { paths: string[]; format?: LockFormat } {
  const found = kindOf(file);
  const own = format ?? (found.kind === "lock" ? found.format : undefined);
  try {
    return { paths: own?.related?.(asText(file)).map((relative) => pathBeside(file, relative)) ?? [], format: own };
  } catch (error) {
    if (error instanceof BadInput) return { paths: [] };
    throw error;
  }
}
