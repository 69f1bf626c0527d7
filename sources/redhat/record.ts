// Reads Red Hat's VEX documents, in the legacy form and in that of the newer feed.
import type { Advisory, AffectedEntry } from "../../domain/claims/claims.js";
import { cveId } from "../../domain/claims/ids.js";
import { groupBy } from "../../domain/common/lists.js";
import { type CsafDocument, type CsafStatement, readCsaf } from "../../domain/csaf/document.js";
import type { CsafProduct, Placed } from "../../domain/csaf/products.js";
import { redHatReleases } from "../../domain/matching/ecosystems/releases.js";
import { csafAdvisory, csafRecord, ratingOf, statusOf } from "../formats/csaf.js";
import type { IdentifiedRecord } from "../source.js";

export const ECOSYSTEM = "Red Hat";

const RPM_PURL = /^pkg:rpm\/[^/]+\/([^@?]+)(?:@([^?]+))?(?:\?(.*))?$/;
const ARCHITECTURE = /\.(src|noarch|x86_64|aarch64|i[36]86|ppc(64(le)?)?|s390x?)$/;
/** Nothing runs these, and they are half of a document. Their source package still matches them. */
const DEBUG_PACKAGE = /-debug(info|source)(-|$)/;

const decoded = (text: string): string => new URLSearchParams(`n=${text.replaceAll("+", "%2B")}`).get("n") ?? text;

function rpmOfPurl(purl: string, id: string): CsafProduct | null {
  const [, name, version, query] = RPM_PURL.exec(purl) ?? [];
  if (name === undefined) return null;
  const qualifiers = new URLSearchParams(query);
  const epoch = qualifiers.get("epoch") ?? /-(\d+):/.exec(id)?.[1] ?? "0";
  const module = /^[^:]+:[^:]+/.exec(qualifiers.get("rpmmod") ?? "")?.[0];
  // Some older purls have the module in their path.
  const [, inPath = module, bareName = ""] = /^(?:([^/]+:[^/]+)\/)?(.*)$/s.exec(decoded(name)) ?? [];
  return { name: bareName, version: version && `${epoch}:${decoded(version)}`, module: inPath, isRpm: true };
}

/** Reads the ids of older documents, which have no purls: `vim`, `postgresql:15/postgresql` or `vim-2:8.0-1.el8.src`. */
function rpmOfId(id: string): CsafProduct | null {
  const [, module, name, version] =
    /^(?:([\w.-]+:[\w.-]+)\/)?([\w.+-]+?)(?:-(\d+:[^-:/]+-[^-:/]+))?$/.exec(id.replace(ARCHITECTURE, "")) ?? [];
  return name === undefined || name.endsWith("-container") ? null : { name, version, module, isRpm: true };
}

/** Makes one product of an RPM's builds for all architectures, and one of all the digests of an image. */
function simplify({ id, product: { name, purl }, platform }: Placed): CsafProduct | null {
  const rpm = purl === undefined ? platform && rpmOfId(id) : rpmOfPurl(purl, id);
  if (rpm) return DEBUG_PACKAGE.test(rpm.name) ? null : rpm;
  return { name: name.replace(/@sha256:.*/, "") };
}

export function identifyVex(value: unknown): IdentifiedRecord {
  const document = readCsaf(value, simplify);
  const id = cveId(document.id) ?? document.vulnerabilities[0]?.cve;
  if (!id) throw new Error("it is about no CVE");
  return csafRecord(id, { ...document, id });
}

interface Said {
  stream: string;
  product: CsafProduct;
  statement: CsafStatement;
}

function saidOfRpms({ vulnerabilities }: CsafDocument): Said[] {
  return vulnerabilities
    .flatMap(({ statements }) => statements)
    .flatMap((statement) => {
      const stream = /^cpe:\/\w:redhat:(.+)$/.exec(statement.platform?.cpe ?? "")?.[1];
      const rpms = statement.products.filter(({ isRpm }) => isRpm);
      return stream === undefined ? [] : rpms.map((product) => ({ stream, product, statement }));
    });
}

function minorOf({ stream }: Said): number | undefined {
  const minor = /^\w+:\d+\.(\d+)/.exec(stream)?.[1];
  return minor === undefined ? undefined : Number(minor);
}

/**
 * Picks what counts of all that is said about one package in one major release. The newer feed goes on calling earlier
 * minor releases affected after a fix, so only a later one outweighs that fix. A fix or a flaw in any of them outweighs "not affected".
 */
function decisive(said: Said[]): Said[] {
  const withStatus = (...statuses: CsafStatement["status"][]) =>
    said.filter(({ statement }) => statuses.includes(statement.status));
  const fixes = withStatus("fixed").filter(({ product }) => product.version !== undefined);
  const unfixed = withStatus("affected", "under_investigation");
  // With a version, "not affected" is about one build in an update, and not about the package.
  const cleared = withStatus("not_affected").filter(({ product }) => product.version === undefined);
  const lastFixedIn = Math.max(...fixes.map((one) => minorOf(one) ?? Infinity));
  const afterFix = fixes.length > 0 ? unfixed.filter((one) => (minorOf(one) ?? -1) > lastFixedIn) : [];
  return [afterFix, fixes, unfixed, cleared].find((some) => some.length > 0) ?? [];
}

function entryOf({ stream, product, statement }: Said, document: CsafDocument): AffectedEntry {
  const { name, version = "", module } = product;
  const status = statusOf(statement);
  const events: [string, string][] =
    status === "fixed"
      ? [
          ["introduced", "0"],
          ["fixed", version],
        ]
      : [["introduced", "0"]];
  return {
    ecosystem: `${ECOSYSTEM}:${stream}`,
    name,
    ranges: status === "not_affected" ? [] : [{ type: "ECOSYSTEM", events }],
    versions: [],
    rating: ratingOf(statement, document),
    modules: module === undefined ? undefined : [module],
    fixState: status === "fixed" ? undefined : status,
    justification: status === "not_affected" ? statement.justification : undefined,
  };
}

export function readVexRecord(record: unknown): Advisory {
  const document = record as CsafDocument;
  const byPackage = groupBy(
    saidOfRpms(document),
    ({ stream, product }) => `${redHatReleases.ofStream(stream) ?? stream} ${product.name} ${product.module ?? ""}`,
  );
  const affected = [...byPackage.values()].flatMap((said) => {
    // The repositories of a release repeat one another.
    const distinct = groupBy(decisive(said), ({ product, statement }) =>
      statement.status === "fixed" ? product.version : statusOf(statement),
    );
    return [...distinct.values()].flatMap((same) => same.slice(0, 1).map((one) => entryOf(one, document)));
  });
  return { ...csafAdvisory(document, { id: document.id, provider: "redhat", affected }), publisher: ECOSYSTEM };
}

/** Finds the packages that the text of an unreadable document names. */
export function rpmsNamedIn(text: string): { ecosystem: string; name: string }[] {
  const names = new Set([...text.matchAll(/pkg:rpm\/redhat\/([\w.+-]+)[@?"]/g)].map(([, name = ""]) => name));
  // A document that is cut short may have lost any of its packages.
  return text.trimEnd().endsWith("}") ? [...names].map((name) => ({ ecosystem: ECOSYSTEM, name })) : [];
}
