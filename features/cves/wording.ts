// The words that pages and the terminal use for what the API names by keys.
import { SOURCES } from "../../sources/registry.js";
import { EXPLOIT_TERMS } from "../../sources/exploits/record.js";
import { wireListName, wireName } from "../wire/names.js";

const AUTHOR_NAMES: Record<string, string> = {
  cve_list_v5: "the CNA",
  nvd: "NVD",
  forge: "GitHub",
  adp: "CISA",
  osv: "OSV",
};

const TITLES = new Map(
  [
    ...SOURCES.map(({ name, about }) => [name, about.title] as const),
    ...Object.entries(EXPLOIT_TERMS).map(([name, { title }]) => [name, title] as const),
    ["forge", "GitHub's advisories"] as const,
  ].flatMap(([name, title]) => [name, wireName(name), wireListName(name)].map((spelling) => [spelling, title])),
);

/** Returns the title of a source, from any spelling of its name. */
export const sourceTitle = (name: string): string => TITLES.get(name) ?? name;

/** Returns the name of the author of a score or a description. */
export const authorName = (key: string | null): string => AUTHOR_NAMES[key ?? ""] ?? sourceTitle(key ?? "");

/** How far the sources agree on a severity. */
export const SEVERITY_GRADES = {
  confirmed: "A second source agrees.",
  single_source: "No other source confirms it.",
  inferred: "It is inferred.",
  contradicted: "Sources disagree.",
  not_observed: "Nobody has rated it.",
  unknown: "Its sources could not all be read.",
};

export const MATURITY_LABELS = {
  active: "exploited",
  poc: "public exploit",
  unreported: "none reported",
  unknown: "could not tell",
};
