// Reads VEX statements from the `vulnerabilities` of a CycloneDX document.
import { foldId } from "../../claims/ids.js";
import { type JsonObject, list, object, objects, text, texts } from "../../common/json.js";
import { instant } from "../../common/time.js";
import { purlOrNull } from "../../matching/ecosystems/purl.js";
import type { VexMark } from "../../matching/findings.js";
import { keyword, stated, type Subject } from "../../sbom/component.js";
import { readCycloneDx } from "../../sbom/cyclonedx.js";
import { DependencyGraph } from "../../sbom/graph.js";
import type { VersionStatus, VexProduct, VexStatement, VexTarget } from "./statement.js";

const STATES = new Map<string, VexMark["status"]>([
  ["notaffected", "not_affected"],
  ["falsepositive", "not_affected"],
  ["resolved", "fixed"],
  ["resolvedwithpedigree", "fixed"],
  ["exploitable", "affected"],
  ["intriage", "under_investigation"],
]);
const VERSION_STATUSES = ["affected", "unaffected", "unknown"] as const;

function readVersions(versions: unknown): VersionStatus[] | undefined {
  if (list(versions).length === 0) return undefined;
  return objects(versions).map(({ version, range, status }) => ({
    version: stated(version),
    range: stated(range),
    status: VERSION_STATUSES.find((known) => known === keyword(status)) ?? null,
  }));
}

function productOf({ purl: written, ref, name, version = null }: Subject): VexProduct {
  const purl = purlOrNull(written);
  return {
    name: written ?? name ?? ref ?? "",
    purl: purl && { ...purl, version: purl.version ?? version },
    foreign: true,
    called: written === null && name ? { name, version } : undefined,
  };
}

/** Returns the function that resolves a `ref` in a VEX document that is separate from the scanned SBOM. */
function refReaderOfSeparateDocument(document: JsonObject): (ref: string) => VexTarget {
  const { components, subject, id, edges = [] } = readCycloneDx(document, Infinity);
  const byRef = new Map(components.map((component) => [component.ref, component]));
  const graph = new DependencyGraph(edges);
  const [described] = subject;
  // What a document says about its components applies to the product that it describes, and for no other.
  const whole = described && { ...productOf(described), statedIn: id };
  return (ref) => {
    const component = byRef.get(ref);
    if (component && component === described) return { ...productOf(component), statedIn: id };
    if (!component)
      return {
        name: ref,
        purl: purlOrNull(ref),
        foreign: true,
        within: ref.startsWith("urn:cdx:") ? undefined : whole,
      };
    // Where it describes none, the component's parent is its product.
    const parent = byRef.get(graph.parentsOf(ref)[0] ?? "");
    return { ...productOf(component), within: whole ?? (parent && productOf(parent)) };
  };
}

/** Reads the `vulnerabilities` of a CycloneDX document: the scanned SBOM itself, or a separate one. */
export function readCycloneDxVex(document: JsonObject, where: "embedded" | "separate"): VexStatement[] {
  const vulnerabilities = objects(document.vulnerabilities);
  if (vulnerabilities.length === 0) return [];
  const ownRef = (ref: string): VexTarget => ({ name: ref, purl: purlOrNull(ref) });
  const readRef = where === "embedded" ? ownRef : refReaderOfSeparateDocument(document);
  return vulnerabilities.flatMap((vulnerability) => {
    const analysis = object(vulnerability.analysis);
    const status = STATES.get(keyword(analysis.state)) ?? null;
    const targets = objects(vulnerability.affects).map(({ ref, versions }) => ({
      ...readRef(stated(ref) ?? ""),
      versions: readVersions(versions),
    }));
    // A scanner's report lists affected versions without an analysis, and that is no statement.
    const callsAnyUnaffected = targets.some(({ versions }) => versions?.some((one) => one.status === "unaffected"));
    if (status === null && !callsAnyUnaffected) return [];
    const ids = texts([vulnerability.id, ...objects(vulnerability.references).map(({ id }) => id)]).map(foldId);
    const time = instant(analysis.lastUpdated ?? analysis.firstIssued ?? object(document.metadata).timestamp) ?? "";
    return [{ ids, targets, time, status, justification: text(analysis.justification), detail: text(analysis.detail) }];
  });
}
