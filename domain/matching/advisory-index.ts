import type { Doubt } from "../coverage/doubt.js";
import type { BinaryOrigin } from "./ecosystems/binaries.js";
import type { Ecosystem } from "./ecosystems/ecosystems.js";
import type { PackageAdvisory } from "./package-advisory.js";

/** Looks up the advisories as they were at one time. A `key` is what `packageKey` returns. */
export interface AdvisoryIndex {
  /** Returns why finding no advisory in this ecosystem proves nothing, or null if there is no such reason. */
  doubtAbout(ecosystem: Ecosystem): Doubt | null;
  /**
   * Tells whether a look-up can find anything: the ecosystem's feed was loaded, or the operator has advisories for it.
   */
  hasAdvisoriesFor(ecosystem: Ecosystem): boolean;
  /** Returns every stream that a record has named. A stream is what follows the colon in `Ubuntu:22.04:LTS`. */
  streamsOf(ecosystem: Ecosystem): readonly string[];
  /** Returns a package's advisories, except the withdrawn ones. */
  advisoriesOf(key: string): readonly PackageAdvisory[];
  /** Tells whether any record is filed under this package, whatever its date and even if it is withdrawn. */
  isFiledUnder(key: string): boolean;
  /** Returns the ids of the records that name this package, and whose newest version could not be read. */
  unreadableFor(key: string): readonly string[];
  /** Returns the names with capitals that records use, and that equal this one in lower case. */
  capitalisedNames(ecosystem: Ecosystem, name: string): readonly string[];
  /** Returns the full names that end in a short one, such as `org.apache.logging.log4j:log4j-core` for `log4j-core`. */
  namesEndingIn(ecosystem: Ecosystem, shortName: string): readonly string[];
  /** Returns the source packages that records say a distribution's binary package is built from. */
  originsOfBinary(ecosystem: Ecosystem, name: string): readonly BinaryOrigin[];
}
