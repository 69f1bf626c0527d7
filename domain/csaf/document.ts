// Reads a CSAF 2.0 document into what it says about which product. A document may repeat each of 20,000 product ids in
// five lists, so this shorter form is also what is stored.
import { cveId } from "../claims/ids.js";
import { isObject, type JsonObject, object, objects, text, texts } from "../common/json.js";
import { isPresent } from "../common/lists.js";
import { shorten } from "../common/text.js";
import { instant } from "../common/time.js";
import { getOrCompute } from "../matching/memoize.js";
import { type CsafProduct, type Placed, ProductTree } from "./products.js";

/** Each list of a product status, with what it says. */
const STATUS_OF_LIST = {
  first_affected: "affected",
  known_affected: "affected",
  last_affected: "affected",
  under_investigation: "under_investigation",
  first_fixed: "fixed",
  fixed: "fixed",
  recommended: "fixed",
  known_not_affected: "not_affected",
} as const;

const BOUND_OF_LIST: Record<string, CsafStatement["bound"]> = {
  first_affected: "first",
  last_affected: "last",
  first_fixed: "fix",
};

export interface Remediation {
  category: string;
  details: string;
  url?: string;
}

/** What a document says of some products alike. */
export interface CsafStatement {
  status: (typeof STATUS_OF_LIST)[keyof typeof STATUS_OF_LIST];
  /** Set when the products are the first or the last of the affected versions, or the first with the fix. */
  bound?: "first" | "last" | "fix";
  /** The product that these are components of. */
  platform?: CsafProduct;
  products: CsafProduct[];
  remediation?: Remediation;
  /** Why they are not affected, in the words of VEX. */
  justification?: string;
  /** The vendor's rating, or its explanation. */
  impact?: string;
}

export interface CsafVulnerability {
  cve: string | null;
  /** Its ids in other systems. */
  ids: string[];
  title: string | null;
  description: string | null;
  cwe: string | null;
  vectors: string[];
  statements: CsafStatement[];
}

export interface CsafDocument {
  id: string;
  title: string | null;
  publisher: { name: string; namespace: string | null };
  publishedAt: string | null;
  updatedAt: string | null;
  severity: string | null;
  summary: string | null;
  /** The terms under which it may be passed on. */
  terms: string | null;
  references: { url: string; summary: string | null; isSelf: boolean }[];
  vulnerabilities: CsafVulnerability[];
  /** How many product ids its statuses name that its tree lacks. */
  unresolved: number;
}

/** Shortens a product to what its publisher's reader needs, or returns null to leave it out. Equal results are merged. */
export type Simplify = (placed: Placed) => CsafProduct | null;

const MAX_TEXT = 4000;
const MAX_DETAILS = 300;
const MAX_REFERENCES = 50;
/** Of a product's remediations, one that says whether there is a fix counts before a workaround. */
const DECISIVE_CATEGORIES = ["vendor_fix", "no_fix_planned", "none_available"];

function noteOf(notes: unknown, ...categories: string[]): string | null {
  const [note] = categories.flatMap((wanted) => objects(notes).filter(({ category }) => category === wanted));
  const content = text(note?.text);
  return content && shorten(content, MAX_TEXT);
}

/** Returns, for each product id, the index of the first item that names it. */
function firstNaming(tree: ProductTree, items: JsonObject[]): Map<string, number> {
  const indexes = new Map<string, number>();
  items.forEach((item, index) => {
    for (const id of tree.idsIn(item)) if (!indexes.has(id)) indexes.set(id, index);
  });
  return indexes;
}

function remediationOf({ category, details, url }: JsonObject): Remediation {
  return {
    category: text(category) ?? "",
    details: shorten(text(details) ?? "", MAX_DETAILS),
    url: text(url) ?? undefined,
  };
}

class DocumentReader {
  unresolved = 0;
  private readonly tree: ProductTree;
  private readonly simplified = new Map<CsafProduct, { product: CsafProduct | null; key: string }>();

  constructor(
    root: JsonObject,
    private readonly simplify: Simplify,
  ) {
    this.tree = new ProductTree(object(root.product_tree));
  }

  vulnerability(entry: JsonObject): CsafVulnerability {
    const scores = objects(entry.scores).flatMap((score) => [score.cvss_v4, score.cvss_v3, score.cvss_v2]);
    return {
      cve: cveId(entry.cve),
      ids: texts(objects(entry.ids).map((id) => id.text)),
      title: text(entry.title),
      description: noteOf(entry.notes, "description", "summary", "details"),
      cwe: text(object(entry.cwe).id),
      vectors: [...new Set(texts(scores.map((score) => object(score).vectorString)))],
      statements: this.statements(entry),
    };
  }

  private statements(entry: JsonObject): CsafStatement[] {
    const isDecisive = ({ category }: JsonObject): number => Number(DECISIVE_CATEGORIES.includes(text(category) ?? ""));
    const remediations = objects(entry.remediations).sort((a, b) => isDecisive(b) - isDecisive(a));
    const flags = objects(entry.flags);
    const impacts = objects(entry.threats).filter(({ category }) => category === "impact");
    const remediationAt = firstNaming(this.tree, remediations);
    const flagAt = firstNaming(this.tree, flags);
    const impactAt = firstNaming(this.tree, impacts);

    return Object.entries(STATUS_OF_LIST).flatMap(([list, status]) => {
      const bound = BOUND_OF_LIST[list];
      const byPlatform = new Map<CsafProduct | undefined, Map<string, Map<string, CsafProduct>>>();
      for (const id of texts(object(entry.product_status)[list])) {
        const placed = this.tree.resolve(id);
        if (!placed) this.unresolved++;
        const { product, key = "" } = placed ? this.simplifiedOnce(placed) : {};
        if (!placed || !product) continue;
        const groups = getOrCompute(
          byPlatform,
          placed.platform,
          () => new Map<string, Map<string, CsafProduct>>(),
          null,
        );
        const said = `${remediationAt.get(id) ?? -1} ${flagAt.get(id) ?? -1} ${impactAt.get(id) ?? -1}`;
        getOrCompute(groups, said, () => new Map<string, CsafProduct>(), null).set(key, product);
      }
      return [...byPlatform].flatMap(([platform, groups]) =>
        [...groups].map(([said, products]): CsafStatement => {
          const [remediation, flag, impact] = [remediations, flags, impacts].map(
            (items, at) => items[Number(said.split(" ")[at])],
          );
          return {
            status,
            bound,
            platform,
            products: [...products.values()],
            remediation: remediation && remediationOf(remediation),
            justification: text(flag?.label) ?? undefined,
            impact: impact && shorten(text(impact.details) ?? "", MAX_DETAILS),
          };
        }),
      );
    });
  }

  /** A component is a part of many products, and is simplified only for the first. */
  private simplifiedOnce(placed: Placed) {
    const simplify = () => {
      const product = this.simplify(placed);
      return { product, key: JSON.stringify(product) };
    };
    return getOrCompute(this.simplified, placed.product, simplify, null);
  }
}

export function isCsaf(value: unknown): boolean {
  const { document } = object(value);
  return isObject(document) && ("csaf_version" in document || "tracking" in document);
}

/** Reads a document. Throws if it is none, or if reading it would turn "these products are affected" into "none is". */
export function readCsaf(value: unknown, simplify: Simplify = ({ product }) => product): CsafDocument {
  const root = object(value);
  const document = object(root.document);
  const tracking = object(document.tracking);
  const id = text(tracking.id)?.trim() ?? "";
  if (!/^[^\p{C}]{1,200}$/u.test(id)) throw new Error("it is no CSAF document: document.tracking.id is missing");
  if (!Array.isArray(root.vulnerabilities ?? [])) throw new Error("vulnerabilities is not a list");
  const entries = objects(root.vulnerabilities);
  const statusLists = entries.flatMap((entry) => Object.values(object(entry.product_status)));
  if (!statusLists.every(Array.isArray)) throw new Error("a product status is not a list");

  const reader = new DocumentReader(root, simplify);
  const vulnerabilities = entries.map((entry) => reader.vulnerability(entry));
  const publisher = object(document.publisher);
  const references = objects(document.references).map(({ url, summary, category }) => {
    const address = text(url);
    return address === null ? null : { url: address, summary: text(summary), isSelf: category === "self" };
  });
  return {
    id,
    title: text(document.title),
    publisher: { name: text(publisher.name) ?? "An unnamed publisher", namespace: text(publisher.namespace) },
    publishedAt: instant(tracking.initial_release_date),
    updatedAt: instant(tracking.current_release_date),
    severity: text(object(document.aggregate_severity).text),
    summary: noteOf(document.notes, "summary", "description"),
    terms: text(object(document.distribution).text) ?? text(object(object(document.distribution).tlp).label),
    references: references.filter(isPresent).slice(0, MAX_REFERENCES),
    vulnerabilities,
    unresolved: reader.unresolved,
  };
}
