import type { TObject } from "@sinclair/typebox";
import { Ajv, type ErrorObject } from "ajv";
import type { ParsedUrlQuery } from "node:querystring";
import { cveId } from "../../domain/claims/ids.js";
import { BadInput, badRequest } from "../../domain/common/errors.js";
import { texts } from "../../domain/common/json.js";
import { shorten } from "../../domain/common/text.js";
import type { RouteDeclaration } from "./declaration.js";

const ajv = new Ajv({ coerceTypes: true, useDefaults: true, strict: false });

/** The other ways to write a boolean. The empty one is a parameter without a value, as in `?plan`. */
const BOOLEAN_SPELLINGS: Record<string, string> = { "1": "true", "": "true", "0": "false" };

function unsupportedParameter(name: string, schema: TObject): BadInput {
  const supported = Object.keys(schema.properties).join(", ");
  return new BadInput(
    "unsupported",
    `The filter "${shorten(name, 40)}" is not supported. The parameters are ${supported}.`,
  );
}

/** Returns the parameters that the schema declares. Any other is ignored, or refused if `isStrict` is set. */
function declaredParameters(query: ParsedUrlQuery, schema: TObject, isStrict: boolean): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(query)) {
    if (!Object.hasOwn(schema.properties, name)) {
      if (isStrict) throw unsupportedParameter(name, schema);
      continue;
    }
    if (Array.isArray(value)) throw badRequest(`The parameter "${name}" was given more than once`);
    const isBoolean = schema.properties[name]?.type === "boolean";
    values[name] = isBoolean ? (BOOLEAN_SPELLINGS[value ?? ""] ?? value?.toLowerCase()) : value;
  }
  return values;
}

function describeViolation(violation: Partial<ErrorObject> = {}): string {
  const { instancePath = "", message = "is not valid", params } = violation;
  const rule = params?.allowedValues ? `must be one of ${texts(params.allowedValues).join(", ")}` : message;
  return instancePath === "" ? `The query ${rule}` : `The parameter "${instancePath.slice(1)}" ${rule}`;
}

/** Returns a function that validates a query, converts it to the types that a route declares, and adds the defaults. */
export function queryParser({
  query: schema,
  strictQuery,
}: Pick<RouteDeclaration, "query" | "strictQuery">): (query: () => ParsedUrlQuery) => object {
  if (!schema) return () => ({});
  const validate = ajv.compile(schema);
  return (query) => {
    const values = declaredParameters(query(), schema, strictQuery === true);
    if (validate(values)) return values;
    throw badRequest(describeViolation(validate.errors?.[0]));
  };
}

/** Returns a CVE id in its usual spelling, or throws a 400 if it is malformed. */
export function requireCveId(value: string): string {
  const id = cveId(value);
  if (id === null) throw badRequest("Invalid CVE ID format. Expected: CVE-YYYY-NNNNN", { code: "INVALID_CVE_ID" });
  return id;
}
