// What the readers of JavaScript's lock files share: the manifest, and the ways in which a dependency is specified.
import ignore from "ignore";
import { type JsonObject, object, texts } from "../../../../domain/common/json.js";
import type { Doubt } from "../../../../domain/coverage/doubt.js";
import type { FileSet, TextFile } from "../file-set.js";
import { notFromRegistry } from "../format.js";
import { parseJson } from "../syntax/json.js";

export interface Declared {
  name: string;
  /** The range, tag, path or address that it is asked for by. */
  spec: string;
  dev: boolean;
}

const SECTIONS = ["dependencies", "optionalDependencies", "peerDependencies", "devDependencies"];

/** Returns the dependencies that a manifest, or a lock file's copy of one, declares. */
export function declaredIn(manifest: JsonObject): Declared[] {
  return SECTIONS.flatMap((section) =>
    Object.entries(object(manifest[section])).map(([name, spec]) => {
      return { name, spec: typeof spec === "string" ? spec : "", dev: section === "devDependencies" };
    }),
  );
}

/** Reads the manifest in a folder that is given relative to a lock file. */
export function manifestBeside(file: Pick<TextFile, "path">, others: FileSet, folder = "."): JsonObject | undefined {
  return others.parseBeside(file, `${folder}/package.json`, parseJson)?.root;
}

/** Turns a pattern such as `{apps,libs}/*` into one for each choice. Only its first braces are read. */
function withoutBraces(pattern: string): string[] {
  const [, before = "", choices, after = ""] = /^([^{]*)\{([^{}]*)\}(.*)$/.exec(pattern) ?? [];
  return choices === undefined ? [pattern] : choices.split(",", 100).map((choice) => before + choice + after);
}

export function workspacePatterns({ workspaces }: JsonObject): string[] {
  return texts(object(workspaces).packages ?? workspaces).flatMap(withoutBraces);
}

/** Returns a test of whether a folder, given relative to a manifest, is one of its workspaces. */
export function workspaceMatcher(manifest: JsonObject): (folder: string) => boolean {
  // The patterns are those of .gitignore once they are tied to the top folder and end in the manifest's name.
  const patterns = workspacePatterns(manifest).map((pattern) => {
    const sign = pattern.startsWith("!") ? "!" : "";
    return `${sign}/${pattern.replace(/^!?(\.\/)?/, "").replace(/\/$/, "")}/package.json`;
  });
  const matcher = ignore().add(patterns);
  return (folder) => ignore.isPathValid(folder) && matcher.ignores(`${folder}/package.json`);
}

/** Splits `name@rest` at the sign that ends the name, which may start with a scope. */
export function splitAtName(text: string): { name: string; rest: string } {
  const at = text.indexOf("@", 1);
  return at < 0 ? { name: text, rest: "" } : { name: text.slice(0, at), rest: text.slice(at + 1) };
}

const GIT_ADDRESS =
  /^(git[+:@]|ssh:|github:|gitlab:|bitbucket:|gist:|https?:\/\/codeload\.github\.com\/|https?:[^#]*\.git(#|$))/;
const GITHUB_SHORTHAND = /^\w[\w.-]*\/[\w.-]+(#|$)/;
const LOCAL_PATH = /^(file:|link:|portal:|exec:|\.{1,2}\/|\/)/;

/** Returns a doubt if the place that a package was fetched from is git or a path. A registry has an address too. */
export function doubtOnResolved(resolved: string): Doubt | undefined {
  if (GIT_ADDRESS.test(resolved)) return notFromRegistry("git");
  return LOCAL_PATH.test(resolved) ? notFromRegistry("a path") : undefined;
}

/** Returns a doubt unless a dependency's specification asks a registry. */
export function doubtOnSpec(spec: string): Doubt | undefined {
  if (GITHUB_SHORTHAND.test(spec)) return notFromRegistry("git");
  return doubtOnResolved(spec) ?? (/^https?:/.test(spec) ? notFromRegistry("a URL") : undefined);
}
