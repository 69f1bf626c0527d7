// The checks that several upstreams' schemas have in common. Each returns the warnings that apply.
import { type JsonObject, objects } from "../../domain/common/json.js";
import { instant } from "../../domain/common/time.js";

export function missing(record: JsonObject, ...fields: string[]): string[] {
  return fields.filter((field) => (record[field] ?? "") === "").map((field) => `${field} is missing`);
}

export function badTimes(record: JsonObject, ...fields: string[]): string[] {
  return fields
    .filter((field) => record[field] !== undefined && instant(record[field]) === null)
    .map((field) => `${field} is not a timestamp`);
}

export function notLists(record: JsonObject, ...fields: string[]): string[] {
  return fields.filter((field) => !Array.isArray(record[field] ?? [])).map((field) => `${field} is not a list`);
}

export function badReferences(references: unknown): string[] {
  const areValid = objects(references).every(({ url }) => typeof url === "string" && /^[a-z][\w+.-]*:\S+$/i.test(url));
  return areValid ? [] : ["a reference is not a URL"];
}
