// A dataset is a named list of files in the manifest. It is a pack (values by key) or a table (Parquet rows).
// A permanent dataset holds what was observed, and only grows. A derived one can be built again from its inputs.

interface DatasetBase {
  /** It names the dataset in every stored manifest, so it must never change. */
  name: string;
  /** Raise a derived dataset's version when the same observations would give it other content. */
  version: number;
  permanent?: true;
  /** For a permanent dataset that earlier releases would lose: the format that a store states once it has any of it. */
  format?: number;
  /** For a derived dataset that most stores have no input for: a manifest that lacks it needs no rebuild. */
  optional?: true;
  /** The other datasets that are read to build it. When one of them is rebuilt, so is this. */
  inputs?: readonly Dataset[];
  /** The workflow that builds it from published generations. Without one, a `Builder` builds it in each publish. */
  follower?: string;
  /**
   * Set if it also holds what confidential sources say, which is then kept in files of its own. With `own_keys` that
   * never shares a key with the rest. With `same_keys` it may, and a reader joins the two values.
   */
  confidential?: "own_keys" | "same_keys";
}

export interface PackDataset extends DatasetBase {
  kind: "pack";
  /** Text that most values share, for compression. Each file stores its own copy, so changing it needs no new version. */
  dictionary?: string;
}

export type Column = readonly [type: string, meaning: string];

/** What SQL users see of a table or a view. */
export interface Described<Name extends string = string> {
  name: string;
  about: string;
  columns: Readonly<Record<Name, Column>>;
}

/** An owner that is stored with the rows and is not among the visible columns. */
export const HIDDEN_OWNER = "_owner";

export interface TableDataset<Name extends string = string> extends DatasetBase, Described<Name> {
  kind: "table";
  /** In a derived table, the column by which rows are replaced: a newer file replaces all the rows of an owner. */
  owner?: NoInfer<Name> | typeof HIDDEN_OWNER;
  /** The order of the rows within a file. */
  orderBy: string;
  /** It is stored as one dataset for each month, named `NAME_YYYY_MM`. */
  monthly?: true;
  /**
   * Set for a table whose files each arrive whole, under a label. In a `series` the labels are dates, and every date's
   * file is kept. With `current` they are the parts of a source, and a file is kept until its part moves.
   */
  wholeFiles?: "series" | "current";
  /** For a series, a further view that shows only its newest file. */
  newestView?: { name: string; about: string };
  /** It has no view in SQL. */
  internal?: true;
}

export type Dataset = PackDataset | TableDataset;

/** A row of a table, with a value for each of its columns. */
export type RowOf<Table extends TableDataset> = Record<keyof Table["columns"], unknown>;

export function definePack(pack: Omit<PackDataset, "kind">): PackDataset {
  return { kind: "pack", ...pack };
}

export function defineTable<Name extends string>(table: Omit<TableDataset<Name>, "kind">): TableDataset<Name> {
  return { kind: "table", ...table };
}

/** Returns some datasets together with their inputs: everything that must be open to build them. */
export function withInputs(datasets: readonly Dataset[]): Dataset[] {
  return [...new Set(datasets.flatMap((dataset) => [dataset, ...(dataset.inputs ?? [])]))];
}

/** Returns the dataset that holds one month of a monthly table. */
export function monthOfTable<Name extends string>(table: TableDataset<Name>, timestamp: string): TableDataset<Name> {
  return { ...table, name: `${table.name}_${timestamp.slice(0, 4)}_${timestamp.slice(5, 7)}` };
}

/** Returns a table's columns as its files have them. A derived table's files also say how rows replace one another. */
export function storedColumns({ columns, owner }: TableDataset): [name: string, type: string][] {
  const stored = Object.entries(columns).map(([name, [type]]): [string, string] => [name, type]);
  if (owner === HIDDEN_OWNER) stored.push([HIDDEN_OWNER, "VARCHAR"]);
  // `_layer` is the generation that wrote a row, and `_gone` marks an owner that no longer has any rows.
  if (owner !== undefined) stored.push(["_layer", "BIGINT"], ["_gone", "BOOLEAN"]);
  return stored;
}
