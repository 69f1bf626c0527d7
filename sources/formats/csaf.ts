// What the sources of CSAF documents share: how a document becomes a record, and what that record claims.
import type { Advisory, AffectedEntry } from "../../domain/claims/claims.js";
import { scoreOf, versionOfVector } from "../../domain/claims/cvss.js";
import type { VendorStatement, VendorStatus } from "../../domain/claims/fix-state.js";
import { cweId } from "../../domain/claims/ids.js";
import { severityOfRating, worstRating } from "../../domain/claims/severity.js";
import { isPresent, sortedSet } from "../../domain/common/lists.js";
import { counted, nonEmptyLines, shorten } from "../../domain/common/text.js";
import { instant } from "../../domain/common/time.js";
import type { CsafDocument, CsafStatement } from "../../domain/csaf/document.js";
import { BadDownload } from "../errors.js";
import type { IdentifiedRecord } from "../source.js";

/** A larger document is quarantined, since parsing it would take more memory than a worker's thread has. */
export const MAX_DOCUMENT_BYTES = 128 << 20;

export function csafRecord(id: string, document: CsafDocument): IdentifiedRecord {
  const { updatedAt, title, unresolved } = document;
  const warnings = [
    ...(updatedAt === null ? ["current_release_date is missing or is no time"] : []),
    ...(title === null ? ["title is missing"] : []),
    ...(unresolved > 0 ? [`the product tree lacks ${counted(unresolved, "product id")}`] : []),
  ];
  return { id, record: document, modifiedAt: updatedAt, warnings };
}

export function statusOf({ status, remediation }: CsafStatement): VendorStatus {
  if (status !== "affected") return status;
  if (remediation?.category === "no_fix_planned") return "wont_fix";
  return remediation?.category === "none_available" && /defer/i.test(remediation.details) ? "deferred" : "not_fixed";
}

export const ratingOf = ({ impact }: CsafStatement, { severity }: CsafDocument): string | undefined =>
  worstRating([impact]) ?? worstRating([severity]);

function vendorStatementsOf(cve: string, statement: CsafStatement, document: CsafDocument): VendorStatement[] {
  const { platform, products, remediation } = statement;
  const hasVendorFix = remediation?.category === "vendor_fix";
  // An affected product for which the vendor names a fix is one that an upgrade mends.
  const status = statement.status === "affected" && hasVendorFix ? "fixed" : statusOf(statement);
  const advice = hasVendorFix ? shorten(remediation.details, 120) : null;
  const about = { cve, status, rating: ratingOf(statement, document) ?? null };
  if (!platform) {
    return products.map(({ name, range, version }) => {
      const versions = range?.replace(/^vers:\w+\//, "") ?? version ?? "";
      return { ...about, product: name.includes(versions) ? name : `${name} ${versions}`, components: [], fix: advice };
    });
  }
  const byLength = products.toSorted((a, b) => a.name.length - b.name.length);
  const fixedVersion = statement.status === "fixed" ? byLength.find(({ isRpm }) => isRpm)?.version : undefined;
  const components = byLength.map(({ name }) => name);
  return [{ ...about, product: shorten(platform.name, 120), components, fix: fixedVersion ?? advice }];
}

export function csafAdvisory(
  document: CsafDocument,
  own: Pick<Advisory, "id" | "provider"> & { affected: AffectedEntry[] },
): Advisory {
  const { vulnerabilities, severity } = document;
  const [first] = vulnerabilities;
  const rating = worstRating([severity]);
  const vectors = new Set(vulnerabilities.flatMap((one) => one.vectors));
  const cwes = sortedSet(vulnerabilities.map(({ cwe }) => cweId(cwe)).filter(isPresent));
  return {
    ...own,
    publisher: document.publisher.name,
    title: document.title,
    description:
      (vulnerabilities.length === 1 ? first?.description : null) ?? document.summary ?? first?.description ?? null,
    publishedAt: document.publishedAt,
    updatedAt: document.updatedAt,
    withdrawnAt: null,
    scores: [...vectors].flatMap((vector) => {
      const version = versionOfVector(vector);
      return (version && scoreOf("osv", version, vector)) ?? [];
    }),
    rating: rating === undefined ? null : severityOfRating(rating),
    weaknesses: cwes.map((id) => ({ id, name: null, author: "osv" })),
    references: document.references.map(({ url, summary, isSelf }) => ({
      url,
      name: summary,
      tags: isSelf ? ["ADVISORY"] : [],
    })),
    aliases: [],
    upstream: sortedSet(vulnerabilities.flatMap(({ cve }) => (cve === null || cve === own.id ? [] : [cve]))),
    related: [],
    statements: vulnerabilities.flatMap(({ cve, statements }) =>
      cve === null ? [] : statements.flatMap((statement) => vendorStatementsOf(cve, statement, document)),
    ),
  };
}

export interface ListedChange {
  path: string;
  time: string;
}

/** Parses a `changes.csv` or `deletions.csv`: rows of a path and a time, with or without quotes. */
export function parseChanges(name: string, csv: string): ListedChange[] {
  return nonEmptyLines(csv).map((line, index) => {
    const [, , path = "", , written] =
      /^("?)(.+?\.json)\1,("?)(.+?(?:Z|[+-]\d\d:?\d\d|\d\d:\d\d:\d\d))\3$/i.exec(line) ?? [];
    const time = instant(written);
    if (time === null)
      throw new BadDownload(`${name} is cut short or damaged: line ${index + 1} is not a path and a time`);
    return { path, time };
  });
}
