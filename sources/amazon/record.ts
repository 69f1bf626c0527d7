// Reads one advisory of an RPM repository.
import type { Advisory } from "../../domain/claims/claims.js";
import { cvesAmong } from "../../domain/claims/advisory.js";
import { severityOfRating, worstRating } from "../../domain/claims/severity.js";
import { instant } from "../../domain/common/time.js";
import type { Update } from "../formats/updateinfo.js";
import type { IdentifiedRecord } from "../source.js";

/** An update, with the ecosystem and release of its repository. */
export type UpdateRecord = Update & { ecosystem: string };

/** Nothing runs these, and their source package still matches them. */
const DEBUG_PACKAGE = /-debug(info|source)(-|$)/;

export function identifyUpdate(value: unknown): IdentifiedRecord {
  const record = value as UpdateRecord;
  const { id, issued, updated, packages } = record;
  if (!/^[^\s\p{C}]{1,200}$/u.test(id)) throw new Error("its id is missing or is not an identifier");
  if (packages.some(({ name, version }) => name === "" || version === ""))
    throw new Error("a package has no name or no version");
  const modifiedAt = instant(updated) ?? instant(issued);
  return { id, record, modifiedAt, warnings: modifiedAt === null ? ["it has no date"] : [] };
}

export function readUpdate(record: unknown): Advisory {
  const { id, ecosystem, title, description, severity, issued, updated, references, packages } = record as UpdateRecord;
  const rating = worstRating([severity]);
  return {
    id,
    provider: "amazon",
    publisher: ecosystem.replace(/:.*/, ""),
    title: title || null,
    description: description || null,
    publishedAt: instant(issued),
    updatedAt: instant(updated) ?? instant(issued),
    withdrawnAt: null,
    scores: [],
    rating: rating === undefined ? null : severityOfRating(rating),
    weaknesses: [],
    references: references.filter(({ url }) => url !== "").map(({ url }) => ({ url, name: null, tags: [] })),
    aliases: [],
    upstream: cvesAmong(references.map((reference) => reference.id)),
    related: [],
    affected: packages
      .filter(({ name }) => !DEBUG_PACKAGE.test(name))
      .map(({ name, version }) => ({
        ecosystem,
        name,
        ranges: [
          {
            type: "ECOSYSTEM",
            events: [
              ["introduced", "0"],
              ["fixed", version],
            ],
          },
        ],
        versions: [],
        rating,
      })),
  };
}
