// Parses CPE names, in the 2.3 form `cpe:2.3:a:vendor:product:1.0:…` and in the older `cpe:/a:vendor:product:1.0`.

/** A CPE's fields, in lower case and without escapes. `*` stands for any value, and `-` for none. */
export interface Cpe {
  /** `a` for an application, `o` for an operating system, and `h` for hardware. */
  part: string;
  vendor: string;
  product: string;
  version: string;
  update: string;
  /** The edition, language, software edition and target hardware, which are all compared alike. */
  variants: string[];
  /** The software that it runs on or extends, such as `windows` or `wordpress`. */
  targetSoftware: string;
}

export const ANY = "*";
export const NONE = "-";
const MAX_LENGTH = 1000;

function fieldsOfUri(uri: string): string[] {
  const decoded = (field: string): string =>
    field.replace(/%([\da-f]{2})/g, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  const [part = "", vendor = "", product = "", version = "", update = "", edition = "", language = ""] = uri.split(":");
  // The older form packs the newer fields into the edition, as `~edition~software edition~target software~hardware`.
  const [ownEdition = "", ...packed] = edition.startsWith("~") ? edition.slice(1).split("~") : [edition];
  return [part, vendor, product, version, update, ownEdition, language, ...packed].map(decoded);
}

function fieldsOf(cpe: string): string[] {
  if (cpe.startsWith("cpe:/")) return fieldsOfUri(cpe.slice("cpe:/".length));
  if (!cpe.startsWith("cpe:2.3:")) return [];
  return cpe
    .split(/(?<!\\):/)
    .slice(2)
    .map((field) => field.replace(/\\(.)/g, "$1"));
}

/** Returns a CPE's fields, or null if the text is no CPE or names no product. */
export function parseCpe(text: string): Cpe | null {
  const fields = fieldsOf(text.slice(0, MAX_LENGTH).trim().toLowerCase());
  const field = (at: number): string => (fields[at] === "" ? ANY : (fields[at] ?? ANY));
  if (!/^[aoh*]$/.test(field(0)) || field(2) === ANY) return null;
  return {
    part: field(0),
    vendor: field(1),
    product: field(2),
    version: field(3),
    update: field(4),
    variants: [5, 6, 7, 9].map(field),
    targetSoftware: field(8),
  };
}

export const isStated = (field: string): boolean => field !== ANY && field !== NONE;

/** Returns `vendor:product`. The part is left out, since records and generators do not agree on it. */
export const productOf = ({ vendor, product }: Cpe): string => `${vendor}:${product}`;

/** Returns a CPE's version together with its update, as in `8.5-p1`. */
export function wholeVersion({ version, update }: Pick<Cpe, "version" | "update">): string {
  return isStated(update) ? `${version}-${update}` : version;
}
