// Reads any provider's CSAF documents, and turns the products that have a purl or a CPE into what a scan can match.
import { getDomainWithoutSuffix } from "tldts";
import type { Advisory, AffectedEntry } from "../../domain/claims/claims.js";
import { cveId } from "../../domain/claims/ids.js";
import { groupBy, isPresent } from "../../domain/common/lists.js";
import { type CsafDocument, type CsafVulnerability, readCsaf } from "../../domain/csaf/document.js";
import type { CsafProduct } from "../../domain/csaf/products.js";
import { isStated, parseCpe, wholeVersion } from "../../domain/matching/cpe/cpe.js";
import { purlOrNull } from "../../domain/matching/ecosystems/purl.js";
import { queryOfPurl } from "../../domain/matching/ecosystems/query.js";
import { productOfCpe, productOfPurl } from "../../domain/matching/vendor-products.js";
import { csafAdvisory, csafRecord, statusOf } from "../formats/csaf.js";
import type { IdentifiedRecord } from "../source.js";
import { affectedVersions, isRange } from "./versions.js";

const COMMON_PREFIX = /^([a-z]{1,2}|adv|advisory|bulletin|csaf|psa|psirt|sec|security|vex|vuln?)(?![a-z])/i;

/** Returns a document's id. One that several providers may use gets a prefix: a CVE's id, a number, or `SA-1`. */
function idOf({ id, publisher }: CsafDocument): string {
  const plain = id.replace(/\s+/g, "_");
  if (cveId(plain) === null && /^[a-z]/i.test(plain) && !COMMON_PREFIX.test(plain)) return plain;
  const prefix = getDomainWithoutSuffix(publisher.namespace ?? "") ?? publisher.name.split(/\W/)[0];
  return `${prefix?.toUpperCase() ?? "CSAF"}-${cveId(plain) ?? plain}`;
}

export function identifyDocument(value: unknown): IdentifiedRecord {
  const document = readCsaf(value);
  return csafRecord(idOf(document), document);
}

type Package = Pick<AffectedEntry, "ecosystem" | "name">;
type Versioned = Package & Pick<CsafProduct, "version" | "range">;

function packageOfPurl(written: string | undefined): Versioned | null {
  const purl = purlOrNull(written ?? null);
  if (!purl) return null;
  const query = queryOfPurl(purl);
  if ("kind" in query) return { ...productOfPurl(purl), version: purl.version ?? undefined };
  const [{ name, version }] = query.names;
  const release = query.distro === null ? null : query.ecosystem.releases?.ofDistro(query.distro);
  // A distribution's package means nothing without its release, whose streams only that distribution's feed names.
  if (query.ecosystem.releases && !release) return null;
  return { ecosystem: query.ecosystem.name, name, version: version ?? undefined };
}

function packageOfCpe(written: string | undefined): Versioned | null {
  const cpe = parseCpe(written ?? "");
  return cpe && { ...productOfCpe(cpe), version: isStated(cpe.version) ? wholeVersion(cpe) : undefined };
}

function packagesOf({ purl, cpe, version, range: statedRange }: CsafProduct): Versioned[] {
  const named = [packageOfPurl(purl), packageOfCpe(cpe)].filter(isPresent);
  return named.map((one) => {
    const range =
      statedRange ?? (one.version === undefined && version !== undefined && isRange(version) ? version : undefined);
    return range === undefined ? { ...one, version: one.version ?? version } : { ...one, version: undefined, range };
  });
}

function entriesOf({ cve, statements }: CsafVulnerability): AffectedEntry[] {
  // A statement about a component holds only within its product, so it is the product that is affected.
  const said = statements.flatMap((statement) =>
    (statement.platform && !statement.platform.isHost ? [statement.platform] : statement.products)
      .flatMap(packagesOf)
      .map((one) => ({ ...one, statement })),
  );
  return [...groupBy(said, ({ ecosystem, name }) => `${ecosystem}/${name}`).values()].flatMap((all) =>
    all.flatMap((one): AffectedEntry[] => {
      const fixState = statusOf(one.statement);
      const { ecosystem, name, statement, version } = one;
      const cves = cve === null ? undefined : [cve];
      // A document that only names the first version with the fix means that the earlier ones lack it.
      const isOnlyFix =
        statement.bound === "fix" && version !== undefined && all.every((other) => other.statement.status === "fixed");
      if (isOnlyFix) return [{ ecosystem, name, ...affectedVersions(one, all), cves }];
      if (fixState === "fixed" || fixState === "not_affected") return [];
      return [{ ecosystem, name, ...affectedVersions(one, all), cves, fixState }];
    }),
  );
}

export function readDocumentRecord(record: unknown): Advisory {
  const document = record as CsafDocument;
  const entries = document.vulnerabilities.flatMap(entriesOf);
  const affected = [...new Map(entries.map((entry) => [JSON.stringify(entry), entry])).values()];
  return csafAdvisory(document, { id: idOf(document), provider: "csaf", affected });
}

/** Finds the packages that the text of an unreadable document names. */
export function packagesNamedIn(text: string): Package[] {
  const stated = (field: string): string[] =>
    [...text.matchAll(new RegExp(`"${field}"\\s*:\\s*"([^"]{1,500})"`, "g"))].map(([, value = ""]) => value);
  return [...stated("purl").map(packageOfPurl), ...stated("cpe").map(packageOfCpe)].filter(isPresent);
}
