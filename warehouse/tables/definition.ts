export type Column = readonly [type: string, meaning: string];

export interface TableDataset<Name extends string = string> {
  kind: "table";
  name: string;
  /** Raise a derived table's version when the same observations would give other rows. */
  version: number;
  about: string;
  columns: Readonly<Record<Name, Column>>;
  /** In a derived table, the column whose rows a delta replaces. A table without one is permanent, and only grows. */
  owner?: NoInfer<Name>;
  /**
   * Set for a table whose files each arrive whole, under a label. In a `series` the labels are dates, and every date's
   * file is kept. With `current` they are the parts of a source, and a file is kept until its part moves.
   */
  wholeFiles?: "series" | "current";
  /** The order within a file. */
  orderBy: string;
}

export function defineTable<Name extends string>(table: Omit<TableDataset<Name>, "kind">): TableDataset<Name> {
  return { kind: "table", ...table };
}

/** A derived table's files also say which generation wrote a row, and mark owners that no longer have any. */
export function storedColumns(table: TableDataset): [name: string, type: string][] {
  const columns = Object.entries(table.columns).map(([name, [type]]): [string, string] => [name, type]);
  return table.owner === undefined ? columns : [...columns, ["_layer", "BIGINT"], ["_gone", "BOOLEAN"]];
}
