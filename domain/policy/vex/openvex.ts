// Reads VEX statements from an OpenVEX document.
import { foldId } from "../../claims/ids.js";
import { BadInput } from "../../common/errors.js";
import { type JsonObject, list, object, objects, text, texts } from "../../common/json.js";
import { instant } from "../../common/time.js";
import { purlOrNull } from "../../matching/ecosystems/purl.js";
import { keyword, stated } from "../../sbom/component.js";
import type { VexProduct, VexStatement, VexTarget } from "./statement.js";

const STATUSES = ["not_affected", "affected", "fixed", "under_investigation"] as const;

/** Reads a product or a subcomponent. It is an object, or a plain string in documents before OpenVEX 0.2.0. */
function readProduct(product: unknown): VexProduct {
  const { "@id": id, identifiers, hashes } = object(product);
  const names = [product, object(identifiers).purl, id].flatMap((one) => stated(one) ?? []);
  const name = names.find((one) => purlOrNull(one)?.version) ?? names[0] ?? "";
  const purl = purlOrNull(name);
  // A hash pins one build, as an image's digest does, so it must not read as every version.
  const [algorithm, hash] = Object.entries(object(hashes))[0] ?? [];
  const digest = algorithm === undefined ? null : `${algorithm.replace("-", "")}:${stated(hash) ?? ""}`;
  return { name, purl: purl && { ...purl, version: purl.version ?? digest }, foreign: true };
}

/** Returns a statement's products. A product that has subcomponents is replaced by those, each `within` it. */
function targetsOf(statement: JsonObject): VexTarget[] {
  return list(statement.products).flatMap((product) => {
    const parts = [object(product).subcomponents ?? statement.subcomponents ?? []].flat();
    if (parts.length === 0) return [readProduct(product)];
    return parts.map((part) => ({ ...readProduct(part), within: readProduct(product) }));
  });
}

export function readOpenVex(document: JsonObject): VexStatement[] {
  return objects(document.statements).map((statement, index) => {
    const status = STATUSES.find((known) => keyword(known) === keyword(statement.status));
    const { vulnerability } = statement;
    const ids = texts([vulnerability, object(vulnerability).name, ...list(object(vulnerability).aliases)]);
    if (!status || ids.length === 0) {
      const needs = `a vulnerability, and a status among ${STATUSES.join(", ")}`;
      throw new BadInput("malformed", `VEX statement ${index + 1} needs ${needs}.`);
    }
    return {
      ids: ids.map(foldId),
      targets: targetsOf(statement),
      time: instant(statement.last_updated ?? statement.timestamp ?? document.timestamp) ?? "",
      status,
      justification: text(statement.justification),
      detail: text(statement.impact_statement) ?? text(statement.action_statement),
    };
  });
}
