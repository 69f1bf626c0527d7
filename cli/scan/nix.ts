// Asks Nix for the closure of a store path, with the patches of each derivation that is still in the store.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { Refusal } from "../../domain/common/errors.js";
import { type JsonObject, object, objects, text } from "../../domain/common/json.js";
import { attributesOf, patchesOf } from "../../features/scans/inputs/nix/closure.js";
import { findOnPath } from "../process/tools.js";
import { outputOf } from "./program-output.js";

/** The length of a command line is limited. */
const DERIVATIONS_PER_CALL = 500;

async function askNix(nix: string, args: string[]): Promise<unknown> {
  const { stdout } = await outputOf(nix, ["--extra-experimental-features", "nix-command", "--offline", ...args]);
  return JSON.parse(stdout.toString());
}

/** Returns the patches of some derivations, each under the name of its file. */
async function patchesByDerivation(nix: string, derivations: string[]): Promise<Map<string, string[]>> {
  const patches = new Map<string, string[]>();
  for (let start = 0; start < derivations.length; start += DERIVATIONS_PER_CALL) {
    const some = derivations.slice(start, start + DERIVATIONS_PER_CALL);
    // Before Nix 2.15 the command had another name.
    const asked = askNix(nix, ["derivation", "show", ...some]).catch(() => askNix(nix, ["show-derivation", ...some]));
    const shown = object(await asked);
    for (const [path, derivation] of Object.entries(object(shown.derivations ?? shown)))
      patches.set(basename(path), patchesOf(attributesOf(object(derivation))));
  }
  return patches;
}

/** Returns a closure as `nix path-info --json` lists it, where each entry also has its `patches`. */
export async function nixClosureOf(path: string): Promise<Buffer> {
  const nix = findOnPath("nix");
  if (nix === undefined)
    throw new Refusal('--nix-closure needs Nix. Where it is installed, save "nix path-info -r PATH", and scan that.');
  // Anything but an existing path would be taken for a flake, which Nix evaluates and fetches.
  if (!existsSync(path)) throw new Refusal(`${path}: There is no such path. Build it first, and name the result.`);
  const storePath = realpathSync(path);
  const listed = await askNix(nix, ["path-info", "--recursive", "--json", storePath]);
  const entries: JsonObject[] = Array.isArray(listed)
    ? objects(listed)
    : Object.entries(object(object(listed).info ?? listed)).map(([key, entry]) => ({ ...object(entry), path: key }));

  const inStore = (name: string): string => (isAbsolute(name) ? name : join(dirname(storePath), name));
  const derivers = new Set(entries.flatMap(({ deriver }) => text(deriver) ?? []).map(inStore));
  const patches = await patchesByDerivation(nix, [...derivers].filter(existsSync));
  const closure = entries.map(({ path: own, references, deriver }) => {
    return { path: own, references, patches: patches.get(basename(text(deriver) ?? "")) };
  });
  return Buffer.from(JSON.stringify(closure));
}
