import type { Doubt } from "../coverage/doubt.js";
import type { BinaryOrigin } from "./ecosystems/binaries.js";
import type { Ecosystem } from "./ecosystems/ecosystems.js";
import type { PackageAdvisory } from "./package-advisory.js";

/** The advisories as they stood at some time. A `key` is what `packageKey` gives. */
export interface AdvisoryIndex {
  /** Why silence about an ecosystem's packages proves nothing, or null. */
  doubtAbout(ecosystem: Ecosystem): Doubt | null;
  /** Whether a look-up in an ecosystem can find anything: its feed was loaded, or the operator has advisories for it. */
  hasAdvisoriesFor(ecosystem: Ecosystem): boolean;
  /** Every stream that a record has named. */
  streamsOf(ecosystem: Ecosystem): readonly string[];
  /** Without the withdrawn ones. */
  advisoriesOf(key: string): readonly PackageAdvisory[];
  /** Whether any record is filed under this package, whatever its date and even if it is withdrawn. */
  isFiledUnder(key: string): boolean;
  /** The ids of the records that name this package, and whose newest version could not be read. */
  unreadableFor(key: string): readonly string[];
  /** The names with capitals that records use, and that equal this one in lower case. */
  capitalisedNames(ecosystem: Ecosystem, name: string): readonly string[];
  /** The full names that end in a short one, such as `org.apache.logging.log4j:log4j-core` for `log4j-core`. */
  namesEndingIn(ecosystem: Ecosystem, shortName: string): readonly string[];
  originsOfBinary(ecosystem: Ecosystem, name: string): readonly BinaryOrigin[];
}
