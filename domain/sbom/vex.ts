// OpenVEX and CycloneDX VEX. A statement marks a finding, and never hides it.
import { BadInput } from "../errors.js";
import { foldId } from "../ids.js";
import { type JsonObject, list, object, objects, text, texts } from "../json.js";
import { groupBy } from "../lists.js";
import { ecosystemOfPurl } from "../packages/ecosystems.js";
import { coverageBy, type Finding, type VexMark } from "../packages/findings.js";
import { parsePurl, type Purl } from "../packages/query.js";
import { instant } from "../time.js";
import type { Component, Sbom } from "./component.js";
import { readCycloneDx } from "./cyclonedx.js";
import { unwrap } from "./document.js";

/** A purl, or an id within the SBOM. */
interface Target {
  name: string;
  purl: Purl | null;
  /** When given, only these versions. */
  versions?: string[];
  /** The product that it is a part of. */
  within?: Target;
}

export interface VexStatement extends VexMark {
  ids: string[];
  targets: Target[];
  time: string;
}

const OPENVEX_STATUSES = ["not_affected", "affected", "fixed", "under_investigation"] as const;
const CYCLONEDX_STATES = new Map<unknown, VexMark["status"]>([
  ["not_affected", "not_affected"],
  ["false_positive", "not_affected"],
  ["resolved", "fixed"],
  ["resolved_with_pedigree", "fixed"],
  ["exploitable", "affected"],
  ["in_triage", "under_investigation"],
]);

function targetOf(name: string | null): Target {
  try {
    return { name: name ?? "", purl: name?.startsWith("pkg:") ? parsePurl(name) : null };
  } catch {
    return { name: name ?? "", purl: null };
  }
}

function readOpenVex(document: JsonObject): VexStatement[] {
  // Before 0.2.0, products and vulnerabilities were plain strings.
  const target = (product: unknown): Target =>
    targetOf(text(product) ?? text(object(object(product).identifiers).purl) ?? text(object(product)["@id"]));
  return objects(document.statements).map((statement, index) => {
    const status = OPENVEX_STATUSES.find((known) => known === text(statement.status)?.toLowerCase());
    const { vulnerability } = statement;
    const ids = texts([vulnerability, object(vulnerability).name, ...list(object(vulnerability).aliases)]);
    if (!status || ids.length === 0) {
      throw new BadInput(
        "malformed",
        `VEX statement ${index + 1} needs a vulnerability, and a status among ${OPENVEX_STATUSES.join(", ")}.`,
      );
    }
    const targets = list(statement.products).flatMap((product) => {
      const parts = list(object(product).subcomponents ?? statement.subcomponents);
      return parts.length === 0
        ? [target(product)]
        : parts.map((part) => ({ ...target(part), within: target(product) }));
    });
    const detail = text(statement.impact_statement) ?? text(statement.action_statement);
    const time = instant(statement.last_updated ?? statement.timestamp ?? document.timestamp) ?? "";
    return { ids: ids.map(foldId), targets, time, status, justification: text(statement.justification), detail };
  });
}

function readCycloneDxVex(document: JsonObject): VexStatement[] {
  const vulnerabilities = objects(document.vulnerabilities);
  if (vulnerabilities.length === 0) return [];
  const { components, subject } = readCycloneDx(document, Infinity);
  const purlOf = new Map([...components, ...subject].map(({ ref, purl }) => [ref, purl]));
  return vulnerabilities.flatMap((vulnerability) => {
    const analysis = object(vulnerability.analysis);
    const status = CYCLONEDX_STATES.get(text(analysis.state)?.toLowerCase());
    if (!status) return [];
    const targets = objects(vulnerability.affects).flatMap(({ ref: link, versions }) => {
      const ref = text(link)?.replace(/^urn:cdx:[^#]*#/, "") ?? "";
      const names =
        ref === link
          ? [ref, purlOf.get(ref)]
          : [ref, new URLSearchParams(`r=${ref.replace(/[+&]/g, encodeURIComponent)}`).get("r")];
      // A range is not evaluated, so a statement that has only ranges applies to nothing.
      const only = list(versions).length > 0 ? texts(objects(versions).map(({ version }) => version)) : undefined;
      return texts(names).map((name) => ({ ...targetOf(name), versions: only }));
    });
    const ids = texts([vulnerability.id, ...objects(vulnerability.references).map(({ id }) => id)]).map(foldId);
    const time = instant(analysis.lastUpdated ?? analysis.firstIssued ?? object(document.metadata).timestamp) ?? "";
    return [{ ids, targets, time, status, justification: text(analysis.justification), detail: text(analysis.detail) }];
  });
}

/** The statements in a CycloneDX SBOM itself. */
export function embeddedVex(sbom: unknown): VexStatement[] {
  const document = object(unwrap(sbom));
  return document.bomFormat === undefined ? [] : readCycloneDxVex(document);
}

/** Takes one document or a list of them. */
export function readVex(documents: unknown): VexStatement[] {
  return [documents ?? []].flat().flatMap((wrapped: unknown) => {
    const document = object(unwrap(wrapped));
    if (Array.isArray(document.statements)) return readOpenVex(document);
    if (document.bomFormat !== undefined) return readCycloneDxVex(document);
    throw new BadInput("unsupported", "The VEX document is neither OpenVEX nor CycloneDX, in JSON.");
  });
}

/** What the statement leaves out, such as a version or a qualifier, it does not restrict. */
function purlCovers(stated: Purl, actual: Purl): boolean {
  const path = ({ type, namespace, name }: Purl): string => {
    const full = `${namespace}/${name}`;
    return `${type}/${ecosystemOfPurl(type, namespace)?.fold?.(full) ?? full}`;
  };
  const agrees = Object.entries(stated.qualifiers).every(([key, value]) => (actual.qualifiers[key] ?? value) === value);
  return path(stated) === path(actual) && (stated.version ?? actual.version) === actual.version && agrees;
}

/** Gives the function that finds a finding's mark. A later statement supersedes an earlier one. */
export function vexMarker(
  statements: readonly VexStatement[],
  sbom: Pick<Sbom, "subject">,
): (component: Component, finding: Finding) => VexMark | undefined {
  const inOrder = statements.toSorted((a, b) => (a.time < b.time ? -1 : a.time > b.time ? 1 : 0));
  const byId = groupBy(
    inOrder.flatMap((statement, order) => statement.ids.map((id) => ({ id, order, statement }))),
    ({ id }) => id,
  );
  const subjects = sbom.subject.map(({ purl, ref }) => ({ ref, purl: targetOf(purl).purl }));
  const names = ({ name, purl }: Target, one: { ref: string | null; purl: Purl | null }): boolean =>
    (name !== "" && name === one.ref) || (purl !== null && one.purl !== null && purlCovers(purl, one.purl));
  const isSubject = (target: Target): boolean => subjects.some((subject) => names(target, subject));
  // A statement about another image of the same kind is not about this one.
  const isOtherProduct = (product: Target): boolean =>
    !isSubject(product) && subjects.some(({ purl }) => purl !== null && purl.type === product.purl?.type);

  return (component, finding) => {
    const said = [...new Set([finding.id, ...finding.advisories, ...finding.aliases, ...finding.cves])].flatMap(
      (id) => byId.get(id.toUpperCase()) ?? [],
    );
    if (said.length === 0) return undefined;
    const own = { ref: component.ref, purl: targetOf(component.purl).purl };
    const applies = (target: Target): boolean =>
      names(target, own)
        ? !(target.within && isOtherProduct(target.within)) &&
          (target.versions?.includes(own.purl?.version ?? component.version ?? "") ?? true)
        : isSubject(target) && !target.versions;
    const relevant = said.filter(({ statement }) => statement.targets.some(applies)).sort((a, b) => a.order - b.order);
    const last = relevant.at(-1)?.statement;
    if (!last) return undefined;
    const current = [...new Map(relevant.map(({ id, statement }) => [id, statement]))];
    const cleared = new Set(current.filter(([, statement]) => isCleared(statement)).map(([id]) => id));
    const status = isCleared(last) && coverageBy(cleared, finding) !== "all" ? "partial" : last.status;
    return { status, justification: last.justification, detail: last.detail };
  };
}

export function isCleared(mark: VexMark | undefined): boolean {
  return mark?.status === "not_affected" || mark?.status === "fixed";
}
