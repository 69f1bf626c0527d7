// Reads what `nix path-info -r` and `nix derivation show -r` print, in each of the forms that Nix has had.
import { cveIdsIn } from "../../../../domain/claims/ids.js";
import { isObject, type JsonObject, object, objects, text, texts } from "../../../../domain/common/json.js";
import { nonEmptyLines } from "../../../../domain/common/text.js";
import { splitStoreName, STORE_PATH } from "../../../../domain/nixpkgs/store-names.js";
import { checkCount, type Component, type Edge, type Inventory } from "../../../../domain/sbom/component.js";
import { parseDocument } from "../../../../domain/sbom/document.js";
import { badLine, lacks } from "../format.js";

/** Matches the start of a list of store paths, or of JSON that is about them. */
export const NIX_CLOSURE_START =
  /^\/\S*\/[\da-z]{32}-|^\[\s*\{[^{]*"(deriver|narHash|path)"|^\{\s*("(derivations|info)":\s*\{\s*)?"[^"]*[\da-z]{32}-/;

interface StoreEntry {
  path: string;
  needs: string[];
  /** The paths or names of the patches that it was built with. */
  patches: string[];
  /** What a derivation states about itself. */
  stated?: { name: string; version: string };
  isDownload?: boolean;
}

const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** Returns a derivation's attributes, which are strings in its environment unless it has them structured. */
export function attributesOf({ env, structuredAttrs }: JsonObject): JsonObject {
  const json = text(object(env).__json);
  return object(structuredAttrs ?? (json === null ? env : parseDocument(Buffer.from(json))));
}

export function patchesOf({ patches }: JsonObject): string[] {
  return text(patches)?.split(/\s+/) ?? texts(patches);
}

function derivationEntry(path: string, derivation: JsonObject): StoreEntry {
  const attributes = attributesOf(derivation);
  const [name, version] = [text(attributes.name ?? derivation.name), text(attributes.version)];
  // The name may have more than the package's own, such as its interpreter, so only the version is taken off it.
  const isNamedByVersion = name !== null && version !== null && name.endsWith(`-${version}`);
  return {
    path,
    needs: Object.keys(object(derivation.inputDrvs ?? object(derivation.inputs).drvs)),
    patches: patchesOf(attributes),
    stated: isNamedByVersion ? { name: name.slice(0, -version.length - 1), version } : undefined,
    isDownload: object(object(derivation.outputs).out).hash !== undefined,
  };
}

function entriesOfJson(document: unknown): StoreEntry[] {
  const { derivations, info } = object(document);
  const byPath: [string, unknown][] = Array.isArray(document)
    ? objects(document).map((entry) => [text(entry.path) ?? "", entry])
    : Object.entries(object(derivations ?? info ?? document));
  return byPath.map(([path, value]) => {
    const entry = object(value);
    if (isObject(entry.outputs)) return derivationEntry(path, entry);
    return { path, needs: texts(entry.references), patches: patchesOf(entry) };
  });
}

function entriesOfLines(listing: string): StoreEntry[] {
  return nonEmptyLines(listing).map((line, index) => {
    // Sizes may follow the path.
    const [path = ""] = line.split(/\s/, 1);
    if (!STORE_PATH.test(path)) throw badLine(index + 1, line);
    return { path, needs: [], patches: [] };
  });
}

function componentOf({ path, patches, stated, isDownload }: StoreEntry): Component {
  const storeName = STORE_PATH.exec(path)?.[1];
  if (storeName === undefined) throw lacks("store path in one of its entries");
  const { name, version } = stated ?? splitStoreName(storeName);
  const ref = baseName(path);
  if (version === null || isDownload) return { purl: null, name: storeName, version: null, ref, notPackage: "file" };
  const encoded = (part: string): string => encodeURIComponent(part.toWellFormed());
  const patched = patches.flatMap((patch) => cveIdsIn(baseName(patch).toUpperCase()));
  return { purl: `pkg:nix/${encoded(name)}@${encoded(version)}`, name, version, ref, patched };
}

export function readNixClosure(listing: string, maxComponents: number): Inventory {
  const isJson = /^\s*[[{]/.test(listing);
  const entries = isJson ? entriesOfJson(parseDocument(Buffer.from(listing))) : entriesOfLines(listing);
  checkCount(entries.length, maxComponents);
  const components = entries.map(componentOf);
  const edges = entries.flatMap(({ path, needs }) =>
    needs.map((needed): Edge => [baseName(path), baseName(needed)]).filter(([parent, child]) => parent !== child),
  );
  const needed = new Set(edges.map(([, child]) => child));
  // A closure is that of the paths which nothing else in it needs.
  const subject = edges.length === 0 ? [] : components.filter(({ ref }) => !needed.has(ref ?? ""));
  for (const top of subject) top.notPackage &&= "subject";
  return { components, subject, edges };
}
