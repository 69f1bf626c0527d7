// A client that holds every answer to the schema of the route that gave it.
import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import { pino } from "pino";
import { expect, onTestFinished } from "vitest";
import { createApp, createServices } from "../../api/app.js";
import { DocumentThreads } from "../../api/http/documents/pool.js";
import { ROUTES } from "../../api/routes/index.js";
import { ErrorBody } from "../../api/wire/common.js";
import { errorStatuses } from "../../api/wire/openapi.js";
import { lazySecret } from "../../buckets/private/secret.js";
import { GenerationWatcher } from "../../warehouse/generations/watcher.js";
import { listenForTest } from "./upstream.js";

const ajv = addFormats(new Ajv({ allErrors: true }));

const AT_ROOT = /^(\/osv)?\/v1\//;

function routeOf(method, path) {
  const matches = (route) =>
    new RegExp(`^${route.path.replace(/:\w+/g, "[^/]+").replace(/\*\w+/g, ".+")}$`).test(path.split("?")[0]);
  const fixed = ROUTES.filter((route) => route.path === path.split("?")[0]);
  const served = ROUTES.filter((route) => (route.atRoot === "only") === AT_ROOT.test(path));
  return (fixed.length > 0 ? fixed : served.filter(matches)).find((route) => route.method === method);
}

export function clientOf(url) {
  const ask = async (method, path, { body, headers, root = false, redirect } = {}) => {
    const response = await fetch(`${url}${root || AT_ROOT.test(path) ? "" : "/api/v1"}${path}`, {
      method,
      body,
      headers,
      redirect,
    });
    const text = await response.text();
    const answer = { status: response.status, headers: Object.fromEntries(response.headers), text, body: undefined };
    if (text === "" || !answer.headers["content-type"]?.includes("json")) return answer;
    answer.body = JSON.parse(text);
    const route = routeOf(method, path);
    if (route && !response.ok) expect(Object.keys(errorStatuses(route)), text).toContain(String(response.status));
    if (response.ok && !route) return answer;
    const validate = ajv.compile(response.ok ? route.response : (route?.errorBody ?? ErrorBody));
    expect(validate(answer.body) ? [] : validate.errors, `${method} ${path}`).toEqual([]);
    return answer;
  };
  return {
    url,
    ask,
    get: (path, options = {}) => ask("GET", path, options),
    post: (path, body, options = {}) =>
      ask("POST", path, {
        body: typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body),
        ...options,
      }),
    async data(path) {
      const { status, body, text } = await ask("GET", path);
      expect(status, text).toBe(200);
      return body.data;
    },
  };
}

/** The real app over a lake, for the length of one test. */
export async function startApi(lake, settings = {}) {
  const logs = [];
  const log = pino({}, { write: (line) => logs.push(JSON.parse(line)) });
  const watcher = await GenerationWatcher.start(lake.store, 3_600_000, { swapped() {}, failed() {} });
  onTestFinished(() => watcher.stop());
  const defaults = {
    version: "0.0.0",
    baseUrl: "https://vulnlake.example",
    limits: "private",
    requiresAuth: false,
    openId: null,
    trustedProxies: [],
    responseCache: true,
    reachable: { hosts: ["github.com"], allowPrivate: false },
    offline: true,
  };
  // Threads run the built code.
  const documents = new DocumentThreads(
    { ...lake.settings, version: "0.0.0" },
    new URL("../../dist/api/http/documents/thread.js", import.meta.url).href,
  );
  onTestFinished(() => documents.close());
  const { jobs = { canRefresh: false, progress: async () => [] }, ...given } = settings;
  const app = createApp(
    createServices(
      { ...defaults, urls: {}, githubToken: null, contact: null, pauseFactor: 0, now: Date.now, ...given },
      {
        watcher: watcher,
        documents,
        jobs,
        log,
        isStopping: () => false,
        store: lake.store,
        secret: lazySecret(lake.context.outbound.secretFile, lake.store.bucket),
      },
    ),
  );
  return { ...clientOf(await listenForTest(app.callback())), watcher, logs };
}
