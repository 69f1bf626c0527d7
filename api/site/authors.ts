const AUTHOR_NAMES: Record<string, string> = {
  cve_list_v5: "the CNA",
  nvd: "NVD",
  forge: "GitHub",
  adp: "CISA",
  osv: "OSV",
};

/** Returns the name that a page shows for the author of a score or a description. */
export const authorName = (key: string | null): string => AUTHOR_NAMES[key ?? ""] ?? key ?? "";
