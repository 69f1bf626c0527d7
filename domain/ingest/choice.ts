/** Some names out of many, as `--sources` and `--ecosystems` give them: all or only some, less those left out. */
export interface Choice {
  only: string[] | null;
  without: string[];
}

export const EVERYTHING: Choice = { only: null, without: [] };

/**
 * Reads a list of `all`, names and `-NAME`s. `checkName` returns a name's proper spelling, or throws. A list that only
 * leaves names out starts from all.
 */
export function parseChoice(text: string, checkName: (name: string) => string): Choice {
  const items = text.split(",").map((item) => item.trim());
  const isAll = (item: string): boolean => item.toLowerCase() === "all";
  const named = items.filter((item) => !item.startsWith("-") && !isAll(item)).map(checkName);
  const without = items.filter((item) => item.startsWith("-")).map((item) => checkName(item.slice(1).trim()));
  return { only: items.some(isAll) || named.length === 0 ? null : named, without };
}

export function isChosen({ only, without }: Choice, name: string): boolean {
  const isSame = (other: string): boolean => other.toLowerCase() === name.toLowerCase();
  return (only?.some(isSame) ?? true) && !without.some(isSame);
}
