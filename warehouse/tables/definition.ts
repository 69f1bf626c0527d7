export type Column = readonly [type: string, meaning: string];

export interface TableDefinition<Name extends string = string> {
  kind: "table";
  name: string;
  /** Raise a derived table's version when the same observations would give other rows. */
  version: number;
  about: string;
  columns: Readonly<Record<Name, Column>>;
  /** In a derived table, the column whose rows a delta replaces. A table without one is permanent, and only grows. */
  owner?: NoInfer<Name>;
  /** The order within a file. */
  orderBy: string;
}

export function defineTable<Name extends string>(table: Omit<TableDefinition<Name>, "kind">): TableDefinition<Name> {
  return { kind: "table", ...table };
}

/** A derived table's files also say which generation wrote a row, and mark owners that no longer have any. */
export function storedColumns(table: TableDefinition): [name: string, type: string][] {
  const columns = Object.entries(table.columns).map(([name, [type]]): [string, string] => [name, type]);
  return table.owner === undefined ? columns : [...columns, ["_layer", "BIGINT"], ["_gone", "BOOLEAN"]];
}
