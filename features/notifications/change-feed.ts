// Reads the change feed: the numbered log of what each publish changed.
import { SEVERITIES } from "../../domain/claims/severity.js";
import { BadInput } from "../../domain/common/errors.js";
import { shorten } from "../../domain/common/text.js";
import { type Change, CHANGE_KINDS } from "../../domain/ingest/changes.js";
import { packageKey } from "../../domain/matching/ecosystems/ecosystems.js";
import { readLinks } from "../../warehouse/datasets/links.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { parseAddress } from "../../warehouse/ledger/address.js";
import { isoText, literal } from "../../warehouse/sql/database.js";
import { cvesOfProduct, keysOfWrittenProduct } from "../cves/products.js";
import { issuesOfPackage } from "../nixpkgs/tracker.js";
import { loadedEcosystems } from "../packages/advisory-index.js";
import { PACKAGES } from "../packages/stored/datasets.js";
import { isAdvisoryAddress } from "../packages/stored/read.js";
import { readPackageList } from "../packages/stored/package-lists.js";

export interface ChangeFilter {
  kinds?: string[];
  severities?: string[];
  package?: string;
  /** A vendor's product, as `vendor:product`. */
  product?: string;
}

export interface ChangeEntry extends Change {
  cursor: string;
  generation: number;
  observedAt: string;
  backfilled: boolean;
}

/** Parses a list with commas. Throws for a word that is not allowed; `what` says what such a word should be. */
function parseChoices(what: string, list: string | null | undefined, allowed: readonly string[]): string[] | undefined {
  const words = list?.toLowerCase().split(",");
  return words?.map((word) => {
    if (allowed.includes(word.trim())) return word.trim();
    throw new BadInput("unsupported", `"${shorten(word, 40)}" is not a ${what}. Choose from ${allowed.join(", ")}.`);
  });
}

/** Parses the parameters of a filter. Throws for an unknown kind or severity. */
export function readChangeFilter(
  given: { kind?: string | null; severity?: string | null; package?: string | null; product?: string | null },
  kinds: readonly string[] = CHANGE_KINDS,
): ChangeFilter {
  const product = given.product ?? undefined;
  if (product !== undefined) keysOfWrittenProduct(product);
  return {
    kinds: parseChoices("kind", given.kind, kinds),
    severities: parseChoices("severity", given.severity, SEVERITIES),
    package: given.package ?? undefined,
    product,
  };
}

/**
 * Returns the ids that a package's changes are logged under: every advisory that ever named it in any ecosystem, the
 * issues that name it, and the CVEs of both.
 */
function readPackageIds(generation: Generation, name: string): string[] {
  const keys = [
    ...loadedEcosystems(generation).map((ecosystem) => packageKey(ecosystem, name)),
    ...readLinks(generation, "short", name.toLowerCase()),
  ];
  const advisories = keys
    .flatMap((key) => readLinks(generation, "package", key))
    .filter(isAdvisoryAddress)
    .map((address) => parseAddress(address).id);
  const cves = keys.flatMap((key) =>
    readPackageList(generation.pack(PACKAGES), key).advisories.flatMap((about) => about.cves),
  );
  return [
    ...advisories,
    ...cves,
    ...issuesOfPackage(generation, name).flatMap((issue) => [String(issue.number), ...issue.cves]),
  ];
}

/** Matches the changes to a package. $1 is its name, and $2 has its ids, one on each line. */
const CONCERNS_PACKAGE = `(
  id IN (SELECT unnest(string_split($2, chr(10))) UNION SELECT cve_id FROM pkgset_mappings WHERE attr = $1)
  OR (kind = 'pkgset_verdict' AND list_contains((detail->'packages')::VARCHAR[], $1)))`;

function filterConditions(
  generation: Generation,
  { kinds, severities, package: name, product }: ChangeFilter,
): string[] {
  const conditions: string[] = [];
  if (kinds) conditions.push(`kind IN (${kinds.map(literal).join()})`);
  if (severities) conditions.push(`severity IN (${severities.map(literal).join()})`);
  if (name !== undefined) conditions.push(CONCERNS_PACKAGE);
  if (product !== undefined) {
    const cves = cvesOfProduct(generation, keysOfWrittenProduct(product));
    conditions.push(`id IN (SELECT unnest(string_split(${literal(cves.join())}, ',')))`);
  }
  return conditions;
}

/**
 * Returns a page of the changes after number `since`, and the cursor of the next page. That cursor skips what the
 * filter left out, so it advances even when nothing matches.
 */
export async function changesAfter(
  generation: Generation,
  since: number,
  filter: ChangeFilter,
  limit: number,
): Promise<{ changes: ChangeEntry[]; next: number }> {
  const { lastChange } = generation.manifest;
  if (since >= lastChange) return { changes: [], next: since };
  const name = filter.package;
  const conditions = filterConditions(generation, filter);
  // Without a filter the page's last number is known, which spares reading the rest of the log.
  if (conditions.length === 0) conditions.push(`seq <= ${since + limit}`);
  const rows = await generation.query<Omit<ChangeEntry, "detail"> & { detail: string }>(
    `SELECT seq::VARCHAR AS cursor, generation::DOUBLE AS generation, ${isoText("observed_at")} AS observedAt,
       backfilled, kind, id, severity, detail::VARCHAR AS detail
     FROM changes WHERE seq > ${since} AND ${conditions.join(" AND ")} ORDER BY seq LIMIT ${limit}`,
    name === undefined ? [] : [name, readPackageIds(generation, name).join("\n")],
  );
  const changes = rows.map((row) => ({ ...row, detail: JSON.parse(row.detail) as object }));
  return { changes, next: changes.length === limit ? Number(changes.at(-1)?.cursor) : lastChange };
}
