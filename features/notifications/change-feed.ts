import { SEVERITIES } from "../../domain/claims/severity.js";
import { BadInput } from "../../domain/common/errors.js";
import { shorten } from "../../domain/common/text.js";
import { type Change, CHANGE_KINDS } from "../../domain/ingest/changes.js";
import { packageKey } from "../../domain/matching/ecosystems/ecosystems.js";
import type { PackageAdvisory } from "../../domain/matching/package-advisory.js";
import { readLinks } from "../../warehouse/datasets/links.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { parseAddress } from "../../warehouse/ledger/address.js";
import { isoText, literal } from "../../warehouse/sql/database.js";
import { issuesOfPackage } from "../nixpkgs/tracker.js";
import { loadedEcosystems } from "../packages/advisory-index.js";
import { PACKAGES } from "../packages/stored/datasets.js";
import { isAdvisoryAddress } from "../packages/stored/read.js";

export interface ChangeFilter {
  kinds?: string[];
  severities?: string[];
  package?: string;
}

export interface ChangeEntry extends Change {
  cursor: string;
  generation: number;
  observedAt: string;
  backfilled: boolean;
}

/** Throws for a word that is no kind or severity. */
export function readChangeFilter(
  given: { kind?: string | null; severity?: string | null; package?: string | null },
  kinds: readonly string[] = CHANGE_KINDS,
): ChangeFilter {
  const among = (what: string, words: string | null | undefined, allowed: readonly string[]): string[] | undefined =>
    words
      ?.toLowerCase()
      .split(",")
      .map((word) => {
        if (allowed.includes(word.trim())) return word.trim();
        throw new BadInput(
          "unsupported",
          `"${shorten(word, 40)}" is not a ${what}. Choose from ${allowed.join(", ")}.`,
        );
      });
  return {
    kinds: among("kind", given.kind, kinds),
    severities: among("severity", given.severity, SEVERITIES),
    package: given.package ?? undefined,
  };
}

/** Every advisory that ever named the package, in any ecosystem, with its CVEs; and the issues that name it. */
function idsOfPackage(generation: Generation, name: string): string[] {
  const keys = [
    ...loadedEcosystems(generation).map((ecosystem) => packageKey(ecosystem, name)),
    ...readLinks(generation, "short", name.toLowerCase()),
  ];
  const advisories = keys
    .flatMap((key) => readLinks(generation, "package", key))
    .filter(isAdvisoryAddress)
    .map((address) => parseAddress(address).id);
  const cves = keys.flatMap((key) =>
    ((generation.pack(PACKAGES).json(key) ?? []) as PackageAdvisory[]).flatMap((about) => about.cves),
  );
  return [
    ...advisories,
    ...cves,
    ...issuesOfPackage(generation, name).flatMap((issue) => [String(issue.number), ...issue.cves]),
  ];
}

/** `next` passes over what the filter left out, so a quiet filter still moves on. */
export async function changesAfter(
  generation: Generation,
  since: number,
  filter: ChangeFilter,
  limit: number,
): Promise<{ changes: ChangeEntry[]; next: number }> {
  const { lastChange } = generation.manifest;
  if (since >= lastChange) return { changes: [], next: since };
  const { kinds, severities, package: name } = filter;
  const conditions = [
    kinds && `kind IN (${kinds.map(literal).join()})`,
    severities && `severity IN (${severities.map(literal).join()})`,
    name !== undefined &&
      `(id IN (SELECT unnest(string_split($2, chr(10))) UNION SELECT cve_id FROM pkgset_mappings WHERE attr = $1) OR (kind = 'pkgset_verdict' AND list_contains((detail->'packages')::VARCHAR[], $1)))`,
  ].filter(Boolean);
  const rows = await generation.query<Omit<ChangeEntry, "detail"> & { detail: string }>(
    `SELECT seq::VARCHAR AS cursor, generation::DOUBLE AS generation, ${isoText("observed_at")} AS observedAt, backfilled, kind, id, severity, detail::VARCHAR AS detail
     FROM changes WHERE ${[`seq > ${since}`, conditions.length === 0 ? `seq <= ${since + limit}` : conditions].flat().join(" AND ")} ORDER BY seq LIMIT ${limit}`,
    name === undefined ? [] : [name, idsOfPackage(generation, name).join("\n")],
  );
  const changes = rows.map((row) => ({ ...row, detail: JSON.parse(row.detail) as object }));
  return { changes, next: changes.length === limit ? Number(changes.at(-1)?.cursor) : lastChange };
}
