// Normalises the names of products and packages, so that they can be compared.

/** Brings a name to lower-case letters and digits. A plus sign becomes `p`, so that `c++` stays apart from `c`. */
export function fold(name: string): string {
  return name
    .toLowerCase()
    .replace(/\+/g, "p")
    .replace(/[^a-z\d]/g, "");
}

/** Splits a name into lower-case words, at punctuation and where a capital follows a small letter. */
export function tokensOf(name: string): string[] {
  return (
    name
      .replace(/([a-z])([A-Z])/g, "$1 $2")
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? []
  );
}

/** Folds a name and drops a leading `lib`, which a project's own name often lacks. */
export function plainName(name: string): string {
  return fold(name).replace(/^lib(?=.{3})/, "");
}

/** Returns the key under which packages and CVEs with this name are indexed. */
export const nameKey = (name: string): string => `name/${plainName(name)}`;
