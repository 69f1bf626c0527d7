// The types that say which package is meant.
import type { Ecosystem } from "./ecosystems.js";

export interface Named {
  name: string;
  version: string | null;
}

export type Names = [Named, ...Named[]];

/** An operating system that an SBOM names, such as `debian` `12.5`. */
export interface System {
  name: string;
  version: string;
}

/** What an SBOM says beside the purl. */
export interface Hints {
  /** The entry's own name, which often keeps a spelling that the purl has lost. */
  name?: string | null;
  version?: string | null;
  /** The source package that a distribution's binary package was built from. */
  source?: Named | null;
  /** The operating systems that the package may belong to. */
  systems?: System[];
  /** Its one operating system as `name-version`, in the SBOMs that release 0.1.0 stored. */
  distro?: string | null;
  /** Its RPM module, as `name:stream` and optionally more. */
  module?: string | null;
  /** Set when it is a GitHub action. A `pkg:github` purl alone may mean any repository. */
  isAction?: true;
}

/** What is looked up for one package. */
export interface Query {
  ecosystem: Ecosystem;
  /** The names under which its records may be filed, likeliest first. Its findings are those of all of them. */
  names: Names;
  /**
   * How far the names can be trusted.
   * - `exact`: they are the names that records are filed under.
   * - `written`: a generator or a person wrote them, so other spellings are tried too.
   * - `binary`: it is a distribution's package whose source package is not given.
   * - `nested`: they are a Go package and the paths that enclose it, one of which is its module.
   */
  naming: "exact" | "written" | "binary" | "nested";
  /** One OSV stream by its exact name, such as `22.04:LTS`. */
  stream: string | null;
  /** A release as a generator wrote it, which may select several streams. */
  distro: string | null;
  arch?: string;
  /** Its RPM module stream, such as `nginx:1.20`. */
  module?: string;
}
