// Runs the API's routes in this process, for the commands that work on the store itself.
import { createServices } from "../../api/app.js";
import { ApiError } from "../../api/http/errors.js";
import { invoke } from "../../api/http/invoke.js";
import { bodyWithTimestamp, render } from "../../api/http/rendering.js";
import type { Services } from "../../api/http/services.js";
import { ROUTES } from "../../api/routes/index.js";
import { OPERATOR } from "../../domain/access/roles.js";
import { Refusal } from "../../domain/common/errors.js";
import { type JsonObject, object } from "../../domain/common/json.js";
import type { Lifetime } from "../process/lifetime.js";
import type { Settings } from "../settings/settings.js";
import { siteUrl } from "../settings/wiring.js";
import { openLog } from "../terminal/log.js";
import { apiSettings, openApiParts } from "./api-server.js";

interface LocalCall {
  method?: string;
  path: string;
  params?: Record<string, string>;
  query: Record<string, string>;
  body?: unknown;
}

/** Whoever can open the store may do anything with it. */
export const LOCAL_OPERATOR = { client: "local", identity: OPERATOR, isLimited: false };

export async function openLocalServices(settings: Settings, lifetime: Lifetime): Promise<Services> {
  const parts = await openApiParts(settings, openLog(settings, lifetime, "warn"), lifetime);
  return createServices(apiSettings(settings, siteUrl(settings), "private"), parts);
}

export async function localApi(
  settings: Settings,
  lifetime: Lifetime,
): Promise<(call: LocalCall) => Promise<JsonObject>> {
  const services = await openLocalServices(settings, lifetime);
  const exchange = { signal: new AbortController().signal, memory: services.memory.reserve() };
  return ({ method = "GET", path, params = {}, query, body }) =>
    services.watcher.acquire().use(async (generation) => {
      const route = ROUTES.find((one) => one.method === method && one.path === path);
      if (!route) throw new Error(`There is no route ${method} ${path}.`);
      const read = () => Promise.resolve(Buffer.from(body === undefined ? "" : JSON.stringify(body)));
      const input = {
        params,
        query: () => query,
        queryString: "",
        headers: {},
        exchange,
        read,
        json: () => Promise.resolve(body),
      };
      const context = { generation, now: services.settings.now() };
      const reply = await invoke(route, LOCAL_OPERATOR, input, { context, services }).catch((error: unknown) => {
        throw error instanceof ApiError ? new Refusal(error.message) : error;
      });
      return object(JSON.parse(bodyWithTimestamp(render(reply, "no-store"), context.now).toString()));
    });
}
