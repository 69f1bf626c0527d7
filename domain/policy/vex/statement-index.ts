// Finds the statements that have to be tried on one finding of one component. Trying every statement about a flaw on
// every component that has it would take quadratic time.
import { countSteps } from "../../common/work.js";
import { getOrCompute } from "../../matching/memoize.js";
import type { Subject } from "../../sbom/component.js";
import type { VexStatement } from "./statement.js";

/** A statement under one of its ids. `order` is its place among all statements, oldest first. */
export interface NamedStatement {
  id: string;
  order: number;
  statement: VexStatement;
}

/** The entries that a statement may apply to, or null if it may apply to any. */
export type Reach = ReadonlySet<Subject> | null;

/** The statements about one id. */
export class StatementIndex {
  private readonly everywhere: NamedStatement[] = [];
  private readonly byEntry = new Map<Subject, NamedStatement[]>();
  /** The statements that have not been tried on any entry outside their reach. */
  private untried: { named: NamedStatement; reach: ReadonlySet<Subject> }[] = [];

  constructor(statements: readonly NamedStatement[], reachOf: (statement: VexStatement) => Reach) {
    for (const named of statements) {
      const reach = reachOf(named.statement);
      if (reach === null) {
        this.everywhere.push(named);
        continue;
      }
      countSteps(reach.size);
      for (const entry of reach) getOrCompute(this.byEntry, entry, () => [], null).push(named);
      this.untried.push({ named, reach });
    }
  }

  /**
   * Returns the statements to try on an entry. A statement misses all entries outside its reach for the same reason, so
   * it is returned for the first of those only.
   */
  take(entry: Subject): NamedStatement[] {
    const firstMisses = this.untried.filter(({ reach }) => !reach.has(entry)).map(({ named }) => named);
    if (firstMisses.length > 0) this.untried = this.untried.filter(({ reach }) => reach.has(entry));
    return [...this.everywhere, ...(this.byEntry.get(entry) ?? []), ...firstMisses];
  }
}
