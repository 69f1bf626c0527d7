// Asks the API on behalf of a command: that of `--server`, or else the same routes in this process, as the operator.
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { type JsonObject, object, text } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import type { Lifetime } from "../process/lifetime.js";
import type { Settings } from "../settings/settings.js";
import { askServer } from "./remote.js";

export interface ApiCall {
  method?: "POST" | "DELETE";
  /** The route's path as it is declared, with its `:name` parameters. */
  path: string;
  params?: Record<string, string>;
  query?: Record<string, string | number | boolean | null | undefined>;
  body?: unknown;
}

/** Returns the whole JSON body of an answer, or throws. */
export type Api = (call: ApiCall) => Promise<JsonObject>;

export function queryOf({ query = {} }: ApiCall): Record<string, string> {
  const given = Object.entries(query).filter(([, value]) => isPresent(value));
  return Object.fromEntries(given.map(([name, value]) => [name, String(value)]));
}

function remoteApi(server: string, token: string | null): Api {
  return async (call) => {
    const path = call.path.replace(/:(\w+)/g, (_, name: string) => encodeURIComponent(call.params?.[name] ?? ""));
    const url = `${path}?${new URLSearchParams(queryOf(call)).toString()}`;
    const { status, answer } = await askServer({ server, token }, call.method ?? "GET", url, call.body).catch(
      (error: unknown) => {
        throw new Refusal(`${server} did not answer: ${messageOf(error)}`);
      },
    );
    if (status === 200 && Object.keys(answer).length > 0) return answer;
    const advice = status === 401 ? " Give --token, or set VULNLAKE_TOKEN." : "";
    throw new Refusal(
      `${server} answered HTTP ${status}: ${text(object(answer).error) ?? "it is not Vulnlake"}.${advice}`,
    );
  };
}

export async function openApi(settings: Settings, lifetime: Lifetime): Promise<Api> {
  if (settings.server !== null) return remoteApi(settings.server, settings.token);
  const { localApi } = await import("./local-api.js");
  const api = await localApi(settings, lifetime);
  return (call) => api({ ...call, query: queryOf(call) });
}
