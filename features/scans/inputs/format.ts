// What a reader of one lock-file format provides, and the helpers that all readers share.
import { BadInput } from "../../../domain/common/errors.js";
import { shorten } from "../../../domain/common/text.js";
import { doubt, type Doubt } from "../../../domain/coverage/doubt.js";
import type { Location } from "../../../domain/sbom/component.js";
import type { FileSet, TextFile } from "./file-set.js";

/** One package as a lock file lists it. */
export interface LockedPackage extends Pick<Location, "declaredAs" | "workspace"> {
  /** Its id within the file, which `needs` and `roots` refer to. */
  id: string;
  name: string;
  version: string | null;
  line: number | undefined;
  /** The file that lists it, where that is one which the lock file includes. */
  path?: string;
  /** Its purl type, where that is not the format's. */
  purlType?: string;
  needs?: string[];
  /** Set where the file itself says whether the project asks for it. */
  direct?: boolean;
  /** Set where the file itself says whether only development needs it. */
  dev?: boolean;
  /** Set for a part of the project itself, which is a step in dependency paths and is not looked up. */
  isOwn?: boolean;
  doubt?: Doubt;
}

/** A dependency that the project asks for. `dev` is left out where the files do not say what it is for. */
export interface Root {
  id: string;
  dev?: boolean;
}

/** What a reader found in a file. */
export interface LockFileContents {
  packages: LockedPackage[];
  /** All the direct dependencies. It is left out where the files do not tell them all. */
  roots?: Root[];
  /** Why the file may not list every package. */
  doubts?: Doubt[];
  /** The other files whose packages are among `packages`. */
  included?: string[];
  /** Tells whether the file also locks the manifest in another folder, which is given relative to its own. */
  locksMember?: (folder: string, manifest: TextFile) => boolean;
}

/** A package that is to move from one version to another. */
export interface Move extends Pick<Location, "declaredAs" | "workspace"> {
  name: string;
  from: string;
  to: string;
  direct: boolean;
  dev: boolean;
}

export interface LockFormat {
  /** The name that the `files` list gives it. */
  name: string;
  purlType: string;
  /** Matches the paths of its files, which are given in lower case. */
  path: RegExp;
  /** Matches the start of a file of this format. It is used for a file with another name, or with none. */
  start?: RegExp;
  /** Returns the paths, relative to a file's folder, of the files that tell more about it. */
  related?: (file: TextFile) => string[];
  /** Reads a file, or throws `BadInput`. */
  read(file: TextFile, others: FileSet): LockFileContents;
  /** Returns the words of the command that moves a package, or null if a person must edit a file. */
  upgradeCommand(move: Move): string[] | null;
}

/** Returns the doubt on a package that does not come from a registry, so that its name and version prove nothing. */
export function notFromRegistry(origin: "git" | "a path" | "a URL"): Doubt {
  return doubt("not_from_registry", `it comes from ${origin}, and may differ from the published package`);
}

/** Throws unless a file's format version is one that its reader knows. */
export function checkFormatVersion(written: unknown, newest: number): void {
  const stated = typeof written === "number" || typeof written === "string" ? String(written) : "";
  const major = Number.parseInt(stated, 10);
  if (Number.isNaN(major)) throw new BadInput("malformed", "It does not state the version of its format.");
  if (major > newest) {
    const message = `Its format has version ${shorten(stated, 20)}, and the newest that Vulnlake knows is ${newest}.`;
    throw new BadInput("unsupported", message);
  }
}

/** Returns the error for a file without a part that its format always has. */
export function lacks(part: string): BadInput {
  return new BadInput("malformed", `It has no ${part}, so it is cut short or of another format.`);
}

/** Returns the error for a line that a reader does not understand. */
export function badLine(line: number, text: string): BadInput {
  return new BadInput("malformed", `Line ${line} cannot be read: ${shorten(text.trim(), 60)}`);
}
