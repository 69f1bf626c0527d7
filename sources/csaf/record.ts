// Reads any provider's CSAF documents, and turns the products that have a purl or a CPE into what a scan can match.
import { getDomainWithoutSuffix } from "tldts";
import type { Advisory, AffectedEntry, AffectedRange } from "../../domain/claims/claims.js";
import { cveId } from "../../domain/claims/ids.js";
import { groupBy, isPresent } from "../../domain/common/lists.js";
import { type CsafDocument, type CsafStatement, type CsafVulnerability, readCsaf } from "../../domain/csaf/document.js";
import type { CsafProduct } from "../../domain/csaf/products.js";
import { isStated, parseCpe, wholeVersion } from "../../domain/matching/cpe/cpe.js";
import { purlOrNull } from "../../domain/matching/ecosystems/purl.js";
import { queryOfPurl } from "../../domain/matching/ecosystems/query.js";
import { productOfCpe, productOfPurl } from "../../domain/matching/vendor-products.js";
import { csafAdvisory, csafRecord, statusOf } from "../formats/csaf.js";
import type { IdentifiedRecord } from "../source.js";

/** Returns a document's id. Several providers file theirs under the CVE's id or a number, so those get a prefix. */
function idOf({ id, publisher }: CsafDocument): string {
  const plain = id.replace(/\s+/g, "_");
  if (cveId(plain) === null && /^[a-z]/i.test(plain)) return plain;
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

function packagesOf({ purl, cpe, version, range }: CsafProduct): Versioned[] {
  const named = [packageOfPurl(purl), packageOfCpe(cpe)].filter(isPresent);
  return named.map((one) =>
    range === undefined ? { ...one, version: one.version ?? version } : { ...one, version: undefined, range },
  );
}

/** Reads `vers:npm/>=1.0|<2.0`, or the same constraints without the scheme. Returns null for anything else. */
function readRange(range: string): Pick<AffectedEntry, "ranges" | "versions"> | null {
  const constraints = range.replace(/^vers:[\w.+-]+\//i, "").split(/\s*[|,]\s*|\s+(?=[<>])/);
  const events: AffectedRange["events"] = [];
  const versions: string[] = [];
  for (const constraint of constraints) {
    if (/^(\*|all( versions)?)$/i.test(constraint.trim()))
      return { ranges: [{ type: "ECOSYSTEM", events: [["introduced", "0"]] }], versions: [] };
    const [, operator = "=", version] = /^\s*(>=|<=|<|=)?\s*([vV]?\d[\w.+~:-]*)\s*$/.exec(constraint) ?? [];
    if (version === undefined) return null;
    if (operator === "=") versions.push(version);
    else if (operator === ">=") events.push(["introduced", version]);
    else {
      if (events.at(-1)?.[0] !== "introduced") events.push(["introduced", "0"]);
      events.push([operator === "<" ? "fixed" : "last_affected", version]);
    }
  }
  return { ranges: events.length > 0 ? [{ type: "ECOSYSTEM", events }] : [], versions };
}

interface Said extends Versioned {
  statement: CsafStatement;
}

/** Returns the versions that one statement calls affected, given all that is said about the same package. */
function affectedVersions(
  { version, range, statement }: Said,
  all: Said[],
): Pick<AffectedEntry, "ranges" | "versions" | "malformed"> {
  if (range !== undefined) return readRange(range) ?? { ranges: [], versions: [], malformed: true };
  if (version !== undefined && statement.bound === undefined) return { ranges: [], versions: [version] };
  const versionsWhere = (test: (one: CsafStatement) => boolean): string[] =>
    all.flatMap((one) => (test(one.statement) ? (one.version ?? []) : []));
  const starts = versionsWhere(({ bound }) => bound === "first");
  const lasts = versionsWhere(({ bound }) => bound === "last");
  const fixes = versionsWhere(({ status }) => status === "fixed");
  const events = [
    ...(starts.length > 0 ? starts : ["0"]).map((one): [string, string] => ["introduced", one]),
    ...(lasts.length > 0 ? lasts : fixes).map((one): [string, string] => [
      lasts.length > 0 ? "last_affected" : "fixed",
      one,
    ]),
  ];
  return { ranges: [{ type: "ECOSYSTEM", events }], versions: [] };
}

function entriesOf({ cve, statements }: CsafVulnerability): AffectedEntry[] {
  // A statement about a component holds only within its product, so it is the product that is affected.
  const said = statements.flatMap((statement) =>
    (statement.platform ? [statement.platform] : statement.products)
      .flatMap(packagesOf)
      .map((one) => ({ ...one, statement })),
  );
  return [...groupBy(said, ({ ecosystem, name }) => `${ecosystem}/${name}`).values()].flatMap((all) =>
    all.flatMap((one): AffectedEntry[] => {
      const fixState = statusOf(one.statement);
      if (fixState === "fixed" || fixState === "not_affected") return [];
      const { ecosystem, name } = one;
      return [{ ecosystem, name, ...affectedVersions(one, all), cves: cve === null ? undefined : [cve], fixState }];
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
