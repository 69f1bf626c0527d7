// Inside, a source has one name. The API contract spells some of them differently.

const SNAKE_CASE: Readonly<Record<string, string>> = { cvelist: "cve_list_v5", cna: "cve_list_v5" };

/** The spelling used in records, hashes and history. */
export function recordKey(name: string): string {
  return SNAKE_CASE[name] ?? name;
}

/** The spelling used in lists and search. */
export function listKey(name: string): string {
  return recordKey(name).replaceAll("_", "-");
}
