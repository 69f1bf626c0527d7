import { Ajv } from "ajv";
import type { ParsedUrlQuery } from "node:querystring";
import { cveId } from "../../domain/claims/ids.js";
import { BadInput, badRequest } from "../../domain/common/errors.js";
import { texts } from "../../domain/common/json.js";
import { shorten } from "../../domain/common/text.js";
import type { RouteDeclaration } from "./declaration.js";

const ajv = new Ajv({ coerceTypes: true, useDefaults: true, strict: false });

/** Turns a query string into the types that a route declares. */
export function queryParser({
  query: schema,
  strictQuery,
}: Pick<RouteDeclaration, "query" | "strictQuery">): (query: () => ParsedUrlQuery) => object {
  if (!schema) return () => ({});
  const validate = ajv.compile(schema);
  return (query) => {
    const values: Record<string, unknown> = {};
    for (const [name, value] of Object.entries(query())) {
      if (!Object.hasOwn(schema.properties, name)) {
        if (strictQuery)
          throw new BadInput(
            "unsupported",
            `The filter "${shorten(name, 40)}" is not supported. The parameters are ${Object.keys(schema.properties).join(", ")}.`,
          );
        continue;
      }
      if (Array.isArray(value)) throw badRequest(`The parameter "${name}" was given more than once`);
      const flag = schema.properties[name]?.type === "boolean";
      values[name] = flag ? ({ "1": "true", "": "true", "0": "false" }[value ?? ""] ?? value?.toLowerCase()) : value;
    }
    if (validate(values)) return values;
    const { instancePath = "", message: rule = "is not valid", params } = validate.errors?.[0] ?? {};
    const message = params?.allowedValues ? `must be one of ${texts(params.allowedValues).join(", ")}` : rule;
    throw badRequest(
      instancePath === "" ? `The query ${message}` : `The parameter "${instancePath.slice(1)}" ${message}`,
    );
  };
}

export function requireCveId(value: string): string {
  const id = cveId(value);
  if (id === null) throw badRequest("Invalid CVE ID format. Expected: CVE-YYYY-NNNNN", { code: "INVALID_CVE_ID" });
  return id;
}
