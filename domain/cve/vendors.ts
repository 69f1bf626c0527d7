// Lists who says what about a CVE: each vendor's products, with their status, rating and fix.
import { relationTo } from "../claims/advisory.js";
import type { Advisory, AffectedEntry } from "../claims/claims.js";
import { VENDOR_STATUSES, type VendorStatement } from "../claims/fix-state.js";
import { compareText, groupBy } from "../common/lists.js";
import { splitEcosystem } from "../matching/ecosystems/ecosystems.js";
import type { Evidence } from "./evidence.js";

export interface VendorRow extends Omit<VendorStatement, "cve"> {
  vendor: string;
  /** How many components it is about. Only the first few are named. */
  totalComponents: number;
  advisory: string;
  provider: string;
}

const COMPONENTS_NAMED = 3;
const MAX_ROWS = 40;

type Said = Omit<VendorRow, "totalComponents">;

/** Returns what a distribution's entry says, or nothing for an entry of a language's ecosystem. */
function saidInEntry({ id, provider }: Advisory, { ecosystem, name, ranges, rating }: AffectedEntry): Said[] {
  const { ecosystem: distribution, stream } = splitEcosystem(ecosystem);
  if (!distribution.filedUnder) return [];
  const release = stream === null ? "" : ` ${distribution.releases?.ofStream(stream) ?? stream}`;
  const fix = ranges.flatMap(({ events }) => events).findLast(([kind]) => kind === "fixed")?.[1] ?? null;
  const about = {
    vendor: distribution.name,
    product: distribution.name + release,
    components: [name],
    rating: rating ?? null,
  };
  // Some distributions say "never affected" with a range that is fixed in version 0.
  if (fix === "0") return [{ ...about, status: "not_affected", fix: null, advisory: id, provider }];
  return [{ ...about, status: fix === null ? "not_fixed" : "fixed", fix, advisory: id, provider }];
}

function saidBy(advisory: Advisory, cve: string): Said[] {
  const { id, provider, publisher = provider, statements, affected } = advisory;
  const own = statements?.filter((statement) => statement.cve === cve);
  if (own) return own.map(({ cve: _, ...said }) => ({ vendor: publisher, ...said, advisory: id, provider }));
  // Only an older notice lists its own CVEs as related. With others beside them, those are different flaws.
  if (relationTo(cve, advisory) === "related" && advisory.aliases.length + advisory.upstream.length > 0) return [];
  return affected.filter(({ cves }) => cves?.includes(cve) ?? true).flatMap((entry) => saidInEntry(advisory, entry));
}

const numericOrder = new Intl.Collator("en", { numeric: true });

/** Takes rows from each vendor in turn, so that one with hundreds of products leaves room for the others. */
function fairShare(rows: VendorRow[]): VendorRow[] {
  const concern = ({ status }: VendorRow): number => Number(status === "not_affected");
  const ranked = [...groupBy(rows, ({ vendor }) => vendor).values()].flatMap((own) =>
    own.toSorted((a, b) => concern(a) - concern(b)).map((row, rank) => ({ row, rank })),
  );
  const kept = new Set(
    ranked
      .sort((a, b) => a.rank - b.rank)
      .slice(0, MAX_ROWS)
      .map(({ row }) => row),
  );
  return rows.filter((row) => kept.has(row));
}

/** Returns a row for each vendor, product and status, and how many there are before the list is cut. */
export function vendorRows({ id, mentions }: Evidence): { rows: VendorRow[]; total: number } {
  const all = mentions.flatMap(({ advisory }) => (advisory.withdrawnAt === null ? saidBy(advisory, id) : []));
  // A vendor's own document replaces the copies of its notices.
  const withDocuments = new Set(mentions.flatMap(({ advisory }) => (advisory.statements ? [advisory.publisher] : [])));
  const hasDocument = (said: Said): boolean =>
    mentions.some(({ advisory }) => advisory.statements && advisory.id === said.advisory);
  const said = all.filter((one) => !withDocuments.has(one.vendor) || hasDocument(one));
  const groups = groupBy(said, ({ vendor, product, status }) => `${vendor}\n${product}\n${status}`);
  const rows = [...groups.values()].flatMap((same) => {
    const components = [...new Set(same.flatMap((one) => one.components))].sort((a, b) => a.length - b.length);
    const first = same.find((one) => one.components.includes(components[0] ?? "")) ?? same[0];
    return first
      ? [{ ...first, components: components.slice(0, COMPONENTS_NAMED), totalComponents: components.length }]
      : [];
  });
  rows.sort(
    (a, b) =>
      compareText(a.vendor, b.vendor) ||
      numericOrder.compare(b.product, a.product) ||
      VENDOR_STATUSES.indexOf(a.status) - VENDOR_STATUSES.indexOf(b.status),
  );
  return { rows: rows.length > MAX_ROWS ? fairShare(rows) : rows, total: rows.length };
}
