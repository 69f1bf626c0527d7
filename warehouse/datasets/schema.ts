import type { Manifest } from "../../buckets/generations/manifest.js";
import type { Bucket } from "../../buckets/storage/bucket.js";
import { Store } from "../../buckets/store.js";
import { publicName } from "./confidential.js";
import type { Dataset, Described, PackDataset, TableDataset } from "./dataset.js";

/** A view for SQL users, over the stored tables. */
export interface SqlView extends Described {
  query: string;
}

export interface SchemaParts {
  datasets: readonly Dataset[];
  views: readonly SqlView[];
  /** The statements that create SQL macros. */
  macros: readonly string[];
  /** Removes from a manifest what belongs to one server, and must not pass to another in an export. */
  forTransfer(manifest: Manifest): Manifest;
}

const MONTH_SUFFIX = /_\d{4}_\d\d$/;

/** Every dataset and view that this release knows. The features declare them, and the engine works from this list. */
export class Schema {
  private readonly byName: Map<string, Dataset>;

  constructor(readonly parts: SchemaParts) {
    this.byName = new Map(parts.datasets.map((dataset) => [dataset.name, dataset]));
  }

  get derived(): Dataset[] {
    return this.parts.datasets.filter(({ permanent }) => !permanent);
  }

  get packs(): PackDataset[] {
    return this.parts.datasets.filter((dataset) => dataset.kind === "pack");
  }

  /** The tables that SQL users see. */
  get tables(): TableDataset[] {
    return this.parts.datasets.filter((dataset) => dataset.kind === "table").filter(({ internal }) => !internal);
  }

  /** Returns the dataset that a name in a manifest belongs to. The name may be that of a month, or a confidential one. */
  find(storedName: string): Dataset | undefined {
    const name = publicName(storedName);
    return this.byName.get(name) ?? this.byName.get(name.replace(MONTH_SUFFIX, ""));
  }

  /** Returns the names under which a manifest holds a dataset: its own, its months' and its confidential one. */
  storedNames(manifest: Manifest, dataset: Dataset): string[] {
    return Object.keys(manifest.datasets).filter((name) => this.find(name) === dataset);
  }
}

/** A store together with the schema of its datasets. */
export class DatasetStore extends Store {
  constructor(
    bucket: Bucket,
    cache: string,
    readonly schema: Schema,
  ) {
    super(bucket, cache);
  }
}
