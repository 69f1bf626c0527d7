import type { TObject, TSchema } from "@sinclair/typebox";
import { API_PREFIX, type RouteDeclaration } from "../http/declaration.js";
import type { ApiSettings } from "../http/services.js";
import { ErrorBody, Text } from "./common.js";

const SHARED_ERRORS = { 429: "Too many requests", 500: "Internal error" };

/** Returns every error status that a route may answer with, and its meaning. */
export function errorStatuses(route: RouteDeclaration): Record<number, string> {
  const errors: Record<number, string> = { ...SHARED_ERRORS, ...route.errors };
  if (route.params ?? route.query ?? route.body) errors[400] = "Malformed input";
  if (route.body) errors[413] = "The body, or the work that it asks for, is too large";
  if (route.changesState) errors[403] = route.errors?.[403] ?? "A page of another site has sent it";
  if (route.role) errors[401] = "The token is missing, unknown or expired";
  if (route.role) errors[403] = "The caller lacks the role, or a page of another site has sent it";
  return errors;
}

function parameters(where: "path" | "query", schema: TObject | undefined): object[] {
  return Object.entries(schema?.properties ?? {}).map(([name, property]) => ({
    name,
    in: where,
    required: where === "path" || (property.default === undefined && (schema?.required ?? []).includes(name)),
    description: property.description,
    schema: property,
  }));
}

const json = (schema: TSchema | { $ref: string }): object => ({ "application/json": { schema } });

function operation(route: RouteDeclaration, baseUrl: string): object {
  const errors = Object.entries(errorStatuses(route)).map(([status, description]) => [
    status,
    { description, content: json(route.errorBody ?? { $ref: "#/components/schemas/Error" }) },
  ]);
  return {
    operationId: route.operationId,
    summary: route.summary,
    security: route.role && [{ bearer: [route.role] }, { apiKey: [route.role] }],
    servers: route.atRoot === "only" ? [{ url: baseUrl }] : undefined,
    parameters: [...parameters("path", route.params), ...parameters("query", route.query)],
    requestBody: route.body && { required: true, content: json(route.body) },
    responses: {
      200: {
        description: route.summary,
        content: {
          ...(route.response.type !== "string" && json(route.response)),
          ...(route.produces && { [route.produces]: { schema: Text } }),
        },
      },
      ...(Object.fromEntries(errors) as object),
    },
  };
}

export const openApiPath = ({ path }: RouteDeclaration): string => path.replace(/[:*](\w+)/g, "{$1}");

export function openApiDocument(routes: readonly RouteDeclaration[], { version, baseUrl }: ApiSettings): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes.filter(({ unlisted }) => !unlisted)) {
    const path = openApiPath(route);
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operation(route, baseUrl) };
  }
  return {
    openapi: "3.1.0",
    info: {
      title: "Vulnlake",
      version,
      description:
        "Vulnerability records with their history. An empty result is never proof that no vulnerability exists: read `coverage`.",
      license: { name: "Apache-2.0", identifier: "Apache-2.0" },
    },
    servers: [{ url: baseUrl + API_PREFIX }],
    paths,
    components: {
      schemas: { Error: ErrorBody },
      securitySchemes: {
        bearer: { type: "http", scheme: "bearer" },
        apiKey: { type: "apiKey", in: "header", name: "X-Api-Key" },
      },
    },
  };
}
