// Reads VEX statements from a CSAF 2.0 document.
import { foldId } from "../../claims/ids.js";
import { BadInput, messageOf } from "../../common/errors.js";
import type { JsonObject } from "../../common/json.js";
import { isPresent } from "../../common/lists.js";
import { type CsafDocument, readCsaf } from "../../csaf/document.js";
import type { CsafProduct } from "../../csaf/products.js";
import { isStated, parseCpe, wholeVersion } from "../../matching/cpe/cpe.js";
import { purlOrNull } from "../../matching/ecosystems/purl.js";
import type { VexProduct, VexStatement, VexTarget } from "./statement.js";

/** Where a document contradicts itself, the later of these statuses wins. */
const BY_CONCERN = ["not_affected", "fixed", "under_investigation", "affected"];

function productOf({ name, purl, cpe, version: ofBranch }: CsafProduct): VexProduct {
  const asCpe = parseCpe(cpe ?? "");
  const version = ofBranch ?? (asCpe && isStated(asCpe.version) ? wholeVersion(asCpe) : undefined);
  const parsed = purlOrNull(purl ?? null);
  if (parsed)
    return { name: purl ?? name, purl: { ...parsed, version: parsed.version ?? version ?? null }, foreign: true };
  // A product's full name usually ends in its version.
  const bareName = version !== undefined && name.endsWith(` ${version}`) ? name.slice(0, -version.length - 1) : name;
  return { name: cpe ?? name, purl: null, foreign: true, called: { name: bareName, version: version ?? null } };
}

function targetOf(product: CsafProduct, platform: CsafProduct | undefined): VexTarget {
  const { range } = product;
  const asVers = range?.startsWith("vers:") ? range : `vers:generic/${range ?? ""}`;
  const versions = range === undefined ? undefined : [{ version: null, range: asVers, status: null }];
  const target = { ...productOf(product), versions };
  if (!platform) return target;
  // An SBOM names its distribution's release in each purl, and not as the product that the packages are in.
  const system = platform.purl === undefined ? parseCpe(platform.cpe ?? "") : null;
  if (target.purl?.type === "rpm" && system?.product === "enterprise_linux")
    return {
      ...target,
      purl: { ...target.purl, qualifiers: { ...target.purl.qualifiers, distro: `rhel-${system.version}` } },
    };
  // A range of the platform's versions, or a layer between the two, narrows the statement in a way that cannot be
  // checked. It then names no product of any SBOM, and is reported as not applied.
  const canBeChecked = platform.range === undefined && !platform.hasLayers;
  return { ...target, within: canBeChecked ? productOf(platform) : { name: platform.name, purl: null, foreign: true } };
}

function readOrRefuse(document: JsonObject): CsafDocument {
  try {
    return readCsaf(document);
  } catch (error) {
    throw new BadInput("malformed", `The CSAF document cannot be read: ${messageOf(error)}.`);
  }
}

export function readCsafVex(document: JsonObject): VexStatement[] {
  const { vulnerabilities, updatedAt } = readOrRefuse(document);
  return vulnerabilities.flatMap(({ cve, ids, statements }) =>
    statements
      .toSorted((a, b) => BY_CONCERN.indexOf(a.status) - BY_CONCERN.indexOf(b.status))
      .map(({ status, platform, products, justification = null, impact, remediation }) => ({
        ids: [cve, ...ids].filter(isPresent).map(foldId),
        targets: products.map((product) => targetOf(product, platform)),
        time: updatedAt ?? "",
        status,
        justification,
        detail: (status === "not_affected" ? impact : remediation?.details) ?? null,
      })),
  );
}
