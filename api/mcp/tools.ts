// The routes that declare a `tool`, as MCP tools.
import type { TObject, TSchema } from "@sinclair/typebox";
import { badRequest } from "../../domain/common/errors.js";
import type { JsonObject } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import { shorten } from "../../domain/common/text.js";
import { bodyOfReply, render } from "../http/rendering.js";
import type { Route } from "../http/route.js";
import type { Services } from "../http/services.js";
import { queryParser } from "../http/validation.js";

export type ToolRoute = Route & { tool: NonNullable<Route["tool"]> };

export const toolRoutes = (routes: readonly Route[]): ToolRoute[] =>
  routes.filter((route): route is ToolRoute => route.tool !== undefined);

const argumentName = ({ tool }: ToolRoute, name: string): string => tool.renamed?.[name] ?? name;

export function inputSchemaOf(route: ToolRoute) {
  const parts = [route.params, route.query, route.body].filter(isPresent) as TObject[];
  const entries = parts.flatMap((part) =>
    Object.entries(part.properties).map(([name, schema]) => ({
      name: argumentName(route, name),
      schema,
      needed: schema.default === undefined && part.required?.includes(name),
    })),
  );
  return {
    type: "object" as const,
    properties: Object.fromEntries(entries.map(({ name, schema }) => [name, schema])),
    required: [...entries.filter(({ needed }) => needed).map(({ name }) => name), ...(route.tool.required ?? [])],
    additionalProperties: false,
  };
}

/** Gives the body that the route would send. */
export async function callTool(route: ToolRoute, given: JsonObject, services: Services): Promise<string> {
  const { properties, required } = inputSchemaOf(route);
  const stray = Object.keys(given).find((name) => !Object.hasOwn(properties, name));
  if (stray !== undefined)
    throw badRequest(
      `There is no argument "${shorten(stray, 40)}". The arguments are ${Object.keys(properties).join(", ")}`,
    );
  const lacking = required.find((name) => !isPresent(given[name]));
  if (lacking !== undefined) throw badRequest(`The argument "${lacking}" is missing`);
  const pick = (schema: TSchema | undefined): [string, unknown][] =>
    Object.keys((schema as TObject | undefined)?.properties ?? {}).flatMap((name) => {
      const value = given[argumentName(route, name)];
      return isPresent(value) ? [[name, value] as [string, unknown]] : [];
    });
  const asText = (entries: [string, unknown][]) =>
    Object.fromEntries(
      entries.map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]),
    );
  const query = queryParser(route)(() => asText(pick(route.query)));
  const body = Object.fromEntries(pick(route.body));
  const read = (): Promise<Buffer> => Promise.resolve(Buffer.from(JSON.stringify(body)));
  return services.watcher.acquire().use(async (generation) => {
    const context = { generation, now: services.settings.now() };
    const reply = route.handle
      ? await route.handle({
          params: asText(pick(route.params)),
          query: { ...query },
          queryString: "",
          headers: {},
          client: "mcp",
          read,
          body,
          context,
          services,
        })
      : await services.documents.answer(route, read, query, context, services.settings.limits);
    return bodyOfReply(render(reply, "no-store"), context.now).toString();
  });
}
