import type { Advisory } from "../../domain/claims/claims.js";
import { scoreOf, versionOfVector } from "../../domain/claims/cvss.js";
import { cweId } from "../../domain/claims/ids.js";
import type { ClaimOptions } from "../../domain/claims/kinds.js";
import { osvProviderOfId } from "../../domain/claims/providers.js";
import { severityOfLabel } from "../../domain/claims/severity.js";
import { type JsonObject, object, objects, text, texts } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import { instant } from "../../domain/common/time.js";
import { referencesOf } from "../formats/fields.js";
import { badReferences, badTimes, missing, notLists } from "../formats/warnings.js";
import type { IdentifiedRecord } from "../source.js";
import { readAffected } from "./affected.js";

export function identifyOsvRecord(value: unknown): IdentifiedRecord {
  const record = object(value);
  const id = text(record.id);
  if (id === null || !/^[^\s\p{C}]{1,200}$/u.test(id)) throw new Error("id is missing or is not an identifier");
  // Accepting such a record would turn "these packages are affected" into "none is".
  if (!Array.isArray(record.affected ?? [])) throw new Error("affected is not a list");
  if (objects(record.affected).some(hasOverlongName)) throw new Error("a package name is longer than 2,000 characters");
  if (texts(record.aliases).some((alias) => alias.length > 200)) throw new Error("an alias is not an identifier");
  const ranges = objects(record.affected).flatMap((affected) => objects(affected.ranges));
  const warnings = [
    ...missing(record, "modified"),
    ...notLists(record, "aliases", "upstream", "related", "severity", "references"),
    ...badTimes(record, "modified", "published", "withdrawn"),
    ...badReferences(record.references),
    ...(ranges.every(hasValidEvents) ? [] : ["a range lacks an introduced event, or has both fixed and last_affected"]),
  ];
  return { id, record, modifiedAt: instant(record.modified), warnings };
}

function hasOverlongName(entry: JsonObject): boolean {
  const { name, ecosystem } = object(entry.package);
  return (text(name)?.length ?? 0) + (text(ecosystem)?.length ?? 0) > 2000;
}

function hasValidEvents(range: JsonObject): boolean {
  const has = (kind: string): boolean => objects(range.events).some((event) => kind in event);
  return has("introduced") && !(has("fixed") && has("last_affected"));
}

export function readOsvRecord(value: unknown, { brief = false }: ClaimOptions = {}): Advisory {
  const record = object(value);
  const id = text(record.id) ?? "";
  const provider = osvProviderOfId(id);
  const specific = object(record.database_specific);
  const affected = objects(record.affected);
  // Some databases rate each package instead of the record.
  const stated = objects(record.severity);
  const ratings = stated.length > 0 ? stated : affected.flatMap(({ severity }) => objects(severity));
  const scoreTexts = [...new Set(texts(ratings.map(({ score }) => score)))];
  return {
    id,
    provider,
    title: text(record.summary),
    description: text(record.details),
    publishedAt: instant(record.published),
    updatedAt: instant(record.modified),
    withdrawnAt: instant(record.withdrawn),
    scores: scoreTexts.flatMap((vector) => {
      const version = versionOfVector(vector);
      return (version && scoreOf(provider, version, vector)) ?? [];
    }),
    rating: [specific.severity, ...scoreTexts].map(severityOfLabel).find(isPresent) ?? null,
    weaknesses: texts(specific.cwe_ids)
      .map(cweId)
      .filter(isPresent)
      .map((cwe) => ({ id: cwe, name: null, author: provider })),
    references: referencesOf(record.references),
    aliases: texts(record.aliases),
    upstream: texts(record.upstream),
    related: texts(record.related),
    ...readAffected(record, !brief),
  };
}

/**
 * Finds the packages that the text of an unreadable record names. `ecosystem` is assumed for a package whose own is not
 * in the text.
 */
export function packagesNamedIn(raw: string, ecosystem: string): { ecosystem: string; name: string }[] {
  return [...raw.matchAll(/"package"\s*:\s*\{([^}]{0,2000})/g)].flatMap(([, members = ""]) => {
    // Some writers escape the slashes in a name.
    const field = (name: string): string | undefined =>
      new RegExp(`"${name}"\\s*:\\s*"([^"]+)"`).exec(members)?.[1]?.replaceAll("\\/", "/").trim();
    const name = field("name");
    return name && !name.includes("\\") ? [{ ecosystem: field("ecosystem") ?? ecosystem, name }] : [];
  });
}
