// Gives any advisory as an OSV record, for the routes that promise that format.
import type { Advisory } from "../../domain/claims/claims.js";
import { sourceOfProvider } from "../../domain/claims/providers.js";
import { BY_CPE, BY_PURL } from "../../domain/matching/vendor-products.js";
import { sourceNamed } from "../../sources/registry.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { readRecordText } from "../../warehouse/ledger/records.js";
import type { StoredAdvisory } from "./advisories.js";

function inOsvFormat(advisory: Advisory): object {
  const { id, updatedAt, publishedAt, title, description, upstream, scores, references, provider, publisher } =
    advisory;
  const entries = advisory.affected.filter(
    ({ ecosystem, fixState }) => fixState !== "not_affected" && ecosystem !== BY_CPE && ecosystem !== BY_PURL,
  );
  return {
    id,
    modified: updatedAt ?? publishedAt ?? new Date(0).toISOString(),
    published: publishedAt ?? undefined,
    summary: title ?? undefined,
    details: description ?? undefined,
    upstream,
    severity: scores.flatMap(({ version, vector }) =>
      vector ? [{ type: `CVSS_V${version.slice(0, 1)}`, score: vector }] : [],
    ),
    affected: entries.map(({ ecosystem, name, ranges, versions, rating, modules, fixState }) => ({
      package: { ecosystem, name },
      ranges: ranges.map(({ type, events }) => ({
        type,
        events: events.map(([kind, version]) => ({ [kind]: version })),
      })),
      versions,
      ecosystem_specific: { severity: rating, modules, fix_state: fixState },
    })),
    references: references.map(({ url, tags }) => ({ type: tags[0] ?? "WEB", url })),
    database_specific: { source: provider, publisher },
  };
}

/** Returns a stored OSV record as it is, and writes one for a vendor's advisory. */
export function osvRecordText(generation: Generation, { hash, advisory }: StoredAdvisory): string {
  const isVendors = sourceNamed(sourceOfProvider(advisory.provider)).vendor !== undefined;
  return isVendors ? JSON.stringify(inOsvFormat(advisory)) : readRecordText(generation, hash);
}
