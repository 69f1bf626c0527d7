// The file that holds what was read from an upload. It has a line for each entry, which starts with the hashes of that
// entry's keys, so that a question about one package parses only that package's lines. The last line has the rest.
import type { Component, Inventory } from "../../../domain/sbom/component.js";
import { targetOf, withSubjectListed } from "../../../domain/scan/targets.js";
import type { Inputs } from "../../scans/inputs/read.js";
import { hashesOf } from "./keys.js";

/** What a scan of an upload needs. */
export interface StoredInputs extends Inputs {
  omitDev: boolean;
  /** The path of each uploaded file, in the order of the upload's `originals`. */
  paths: string[];
}

type LastLine = Omit<StoredInputs, "inventories"> & {
  inventories: (Omit<Inventory, "components"> & { size: number })[];
};

/** Returns the file's bytes, and the hashes of the keys of all the packages that are scanned. */
export function encodeInventory(inputs: StoredInputs): { bytes: Buffer; hashes: number[] } {
  const all: number[] = [];
  const lines = inputs.inventories.flatMap(({ components }) =>
    components.map((component) => {
      const isScanned = !component.notPackage && !(inputs.omitDev && component.dev);
      const hashes = isScanned ? hashesOf(targetOf(component)) : [];
      all.push(...hashes);
      return `${hashes.join(" ")}\t${JSON.stringify(component)}\n`;
    }),
  );
  const inventories = inputs.inventories.map(({ components, ...rest }) => ({ ...rest, size: components.length }));
  const last: LastLine = { ...inputs, inventories };
  return { bytes: Buffer.from(lines.join("") + JSON.stringify(last)), hashes: all };
}

const componentOn = (line: string): Component => JSON.parse(line.slice(line.indexOf("\t") + 1)) as Component;

export function decodeInventory(bytes: Buffer): StoredInputs {
  const lines = bytes.toString().split("\n");
  const last = JSON.parse(lines.pop() ?? "") as LastLine;
  let start = 0;
  const inventories = last.inventories.map(({ size, ...rest }) => {
    const components = lines.slice(start, (start += size)).map(componentOn);
    return withSubjectListed({ ...rest, components });
  });
  return { ...last, inventories };
}

/** Returns the entries that have any of some hashes. */
export function entriesWith(bytes: Buffer, wanted: ReadonlySet<number>): Component[] {
  const entries: Component[] = [];
  for (let start = 0, end = bytes.indexOf("\n"); end >= 0; start = end + 1, end = bytes.indexOf("\n", start)) {
    const hashes = bytes.toString("latin1", start, bytes.indexOf("\t", start));
    if (hashes !== "" && hashes.split(" ").some((hash) => wanted.has(Number(hash))))
      entries.push(componentOn(bytes.toString("utf8", start, end)));
  }
  return entries;
}
