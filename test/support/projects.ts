// Callers with tokens, and a small world whose advisories change over time.
import { expect } from "vitest";
import { Tokens } from "../../features/access/tokens.js";
import { advisory, cve, cveFiles, kev, kevFiles, osvFiles, unrelatedAdvisories } from "./fixtures.js";

export const [WIDGET_CVE, GADGET_CVE] = ["CVE-2024-1000", "CVE-2024-1001"];
export const [WIDGET, FIXED_WIDGET, GADGET] = ["pkg:npm/widget@1.0.0", "pkg:npm/widget@2.0.0", "pkg:npm/gadget@1.0.0"];

/** The widget's flaw is always known. `gadget` adds a second advisory, and `exploited` names the CVEs in KEV. */
export function world({ gadget = false, exploited = [] } = {}) {
  const advisories = [
    advisory("GHSA-widget", { score: 7.5, aliases: [WIDGET_CVE] }),
    ...(gadget ? [advisory("GHSA-gadget", { name: "gadget", score: 9.8, aliases: [GADGET_CVE] })] : []),
  ];
  return {
    ...cveFiles([cve(WIDGET_CVE, { score: 7.5 }), cve(GADGET_CVE, { score: 9.8 })]),
    ...osvFiles([...advisories, ...unrelatedAdvisories()]),
    ...kevFiles(
      ["CVE-2020-1000", ...exploited].map((id) => kev(id)),
      `2024-06-0${1 + exploited.length}T00:00:00.0000Z`,
    ),
  };
}

let tokensMade = 0;

export function addToken(lake, role, projects = ["*"], name = `${role}-${++tokensMade}`, expiresAt = null) {
  return new Tokens(lake.store.bucket).add({ name, role, projects, expiresAt }, "test", Date.now());
}

/** Returns a client of the API that sends a token with every request. */
export function withToken(api, token) {
  const headers = { authorization: `Bearer ${token}` };
  const succeeding = async (asked) => {
    const { status, body, text } = await asked;
    expect(status, text).toBe(200);
    return body.data;
  };
  const caller = {
    get: (path) => api.get(path, { headers }),
    post: (path, body) => api.post(path, body, { headers }),
    ask: (method, path, options = {}) =>
      api.ask(method, path, { ...options, headers: { ...headers, ...options.headers } }),
    data: (path) => succeeding(caller.get(path)),
    send: (path, body) => succeeding(caller.post(path, body)),
    upload: (name, sbom, version = "1") =>
      caller.send(`/projects/${encodeURIComponent(name)}/uploads?version=${version}`, sbom),
  };
  return caller;
}
