// Tries every route, page and tool that is not public with no credential, with each role, and with another project's token.
import { describe, expect, test } from "vitest";
import { ROUTES } from "../../api/routes/index.js";
import { PAGES } from "../../api/site/index.js";
import { matchesGlob, parseGroupRoles, ROLES } from "../../domain/access/roles.js";
import { startApi } from "../support/api.js";
import { Lake } from "../support/lake.js";
import { bom, openVex } from "../support/packages.js";
import { addToken, WIDGET, WIDGET_CVE, withToken, world } from "../support/projects.js";

const SECRET = "secret-project";

async function start(settings = {}) {
  const lake = await Lake.open();
  await lake.ingest(world());
  const api = await startApi(lake, { sendsMail: true, ...settings });
  const admin = withToken(api, await addToken(lake, "admin"));
  return { lake, api, admin };
}

function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return form;
}

const sbomFile = () => new File([JSON.stringify(bom(WIDGET))], "bom.json");
const dependencyTrack = { projectName: SECRET, projectVersion: "1", bom: btoa(JSON.stringify(bom(WIDGET))) };

/** The role that each needs, written out so that a declaration cannot lower it unnoticed; and a body that works. */
const EXPECTED = {
  "GET /projects": ["viewer"],
  "GET /exposure/:id": ["viewer"],
  "GET /usage": ["viewer"],
  "GET /projects/:name": ["viewer"],
  "DELETE /projects/:name": ["admin"],
  "GET /projects/:name/uploads/:id": ["viewer"],
  "POST /projects/:name/uploads": ["uploader", bom(WIDGET)],
  "POST /projects/:name/scan": ["viewer", bom(WIDGET)],
  "GET /projects/:name/scan": ["viewer"],
  "GET /projects/:name/findings": ["viewer"],
  "GET /projects/:name/components": ["viewer"],
  "POST /projects/:name": ["uploader", { owner: "somebody" }],
  "POST /projects/:name/triage": ["triager", { findings: [WIDGET_CVE], comment: "Seen" }],
  "GET /projects/:name/triage": ["viewer"],
  "POST /projects/:name/vex": ["triager", openVex([WIDGET_CVE, WIDGET, "under_investigation"])],
  "GET /projects/:name/vex": ["viewer"],
  "PUT /bom": ["uploader", dependencyTrack],
  "POST /bom": ["uploader", () => formOf({ ...dependencyTrack, bom: sbomFile() })],
  "GET /bom/token/:uuid": ["viewer"],
  "GET /event/token/:uuid": ["viewer"],
  "GET /project/lookup": ["viewer"],
  "GET /project/:uuid": ["viewer"],
  "GET /me": ["viewer"],
  "POST /me/follow": ["viewer", { address: "me@example.com" }],
  "DELETE /me/follow": ["viewer"],
  "GET /tokens": ["admin"],
  "POST /tokens": ["admin", { name: "new", role: "viewer" }],
  "DELETE /tokens/:name": ["admin"],
  "GET /deadlines": ["viewer"],
  "POST /deadlines": ["admin", { critical: 3 }],
  "page GET /projects": ["viewer"],
  "page GET /exposure": ["viewer"],
  "page GET /exposure/:id": ["viewer"],
  "page GET /usage": ["viewer"],
  "page GET /projects/:name": ["viewer"],
  "page POST /projects": ["uploader", () => formOf({ name: SECRET, files: sbomFile() })],
  "page POST /projects/:name/triage": ["triager", () => formOf({ finding: `GHSA-widget ${WIDGET}`, comment: "Seen" })],
  "page GET /account": ["viewer"],
  "page POST /account": ["viewer", () => formOf({ address: "me@example.com", projects: "*" })],
};

const PRIVATE = [
  ...ROUTES.map((route) => [`${route.method} ${route.path}`, route]),
  ...PAGES.map((route) => [`page ${route.method} ${route.path}`, route]),
].filter(([, { role }]) => role);

/** These are about no one project, so another project's token gets an answer of its own. */
const ABOUT_NO_PROJECT = /^(page )?(GET \/(projects|exposure.*|usage|deadlines|\w+\/token.*)|\w+ \/(me.*|account))$/;

const QUERIES = {
  "/usage": "?package=widget",
  "/exposure": `?id=${WIDGET_CVE}`,
  "/project/lookup": `?name=${SECRET}&version=1`,
};

test("every private route has an expected role here", () => {
  expect(Object.fromEntries(PRIVATE.map(([name, { role }]) => [name, role]))).toEqual(
    Object.fromEntries(Object.entries(EXPECTED).map(([name, [role]]) => [name, role])),
  );
});

test("each private route and page refuses who lacks its role, and tells another project's token nothing", async () => {
  const { lake, api, admin } = await start();
  const tokens = {};
  for (const role of ROLES) tokens[role] = await addToken(lake, role, role === "admin" ? ["*"] : ["secret-*"]);
  const outsider = await addToken(lake, "admin", ["other-*"]);
  await addToken(lake, "viewer", ["*"], "doomed");

  for (const [name, route] of PRIVATE) {
    const [needed, given] = EXPECTED[name];
    await admin.upload(SECRET, bom(WIDGET));
    const { uploads } = await admin.data(`/projects/${SECRET}`);
    const { body: version } = await admin.get(`/project/lookup${QUERIES["/project/lookup"]}`);
    const values = { name: route.path.startsWith("/tokens") ? "doomed" : SECRET, uuid: version.uuid };
    const id = route.path.includes("uploads") ? uploads[0].id : WIDGET_CVE;
    const path = route.path.replace(/:(\w+)/g, (_, parameter) => values[parameter] ?? id) + (QUERIES[route.path] ?? "");
    const ask = (token, headers = {}) =>
      api.ask(route.method, path, {
        root: name.startsWith("page"),
        redirect: "manual",
        body: typeof given === "function" ? given() : JSON.stringify(given),
        headers: { ...(token && { "x-api-key": token }), ...headers },
      });

    const anonymous = await ask(undefined);
    expect([name, anonymous.status]).toEqual([name, 401]);
    const foreign = await ask(outsider);
    expect([name, ABOUT_NO_PROJECT.test(name) ? [200] : [403, 404]]).toEqual([
      name,
      expect.arrayContaining([foreign.status]),
    ]);
    expect(foreign.text, name).not.toContain(SECRET);
    if (route.changesState)
      expect([name, (await ask(tokens.admin, { origin: "https://evil.example" })).status]).toEqual([name, 403]);
    for (const role of ROLES) {
      const { status, headers, text } = await ask(tokens[role]);
      const isAllowed = ROLES.indexOf(role) >= ROLES.indexOf(needed);
      expect([name, role, status === 303 ? 200 : status], text).toEqual([name, role, isAllowed ? 200 : 403]);
      expect([name, headers["cache-control"], headers["access-control-allow-origin"]]).toEqual([
        name,
        "no-store",
        undefined,
      ]);
    }
  }
  expect(JSON.stringify(api.logs)).not.toContain("vlk_");
});

test("a project that is somebody else's reads exactly as one that does not exist, and is in no count", async () => {
  const { lake, api, admin } = await start();
  const outsider = withToken(api, await addToken(lake, "triager", ["other-*"]));
  const answers = async () => {
    const paths = [
      "/projects",
      `/exposure/${WIDGET_CVE}`,
      "/usage?package=widget",
      `/projects/${SECRET}`,
      `/projects/${SECRET}/findings`,
    ];
    const all = await Promise.all(paths.map((path) => outsider.get(path)));
    return all.map(({ status, body }) => [status, { ...body, timestamp: null }]);
  };
  const before = await answers();
  await admin.upload(SECRET, bom(WIDGET));
  expect(await answers()).toEqual(before);
});

test("the tools follow the same roles", async () => {
  const { lake, api, admin } = await start();
  await admin.upload(SECRET, bom(WIDGET));
  const rpc = async (token, method, params) => {
    const headers = {
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      ...(token && { "x-api-key": token }),
    };
    const { body } = await api.post("/mcp", { jsonrpc: "2.0", id: 1, method, params }, { root: true, headers });
    return body.result;
  };
  const tools = {
    list_projects: {},
    get_exposure: { id: WIDGET_CVE },
    find_projects_using: { package: "widget" },
    list_project_findings: { name: SECRET },
    list_project_components: { name: SECRET },
    triage_findings: { name: SECRET, findings: [WIDGET_CVE], comment: "Seen" },
  };
  expect(ROUTES.flatMap(({ role, tool }) => (role && tool ? [tool.name] : [])).sort()).toEqual(
    Object.keys(tools).sort(),
  );
  expect((await rpc(undefined, "tools/list")).tools.filter(({ name }) => name in tools)).toEqual([]);
  const outsider = await addToken(lake, "admin", ["other"]);
  const tokens = [];
  for (const role of ROLES) tokens.push(await addToken(lake, role));
  for (const [name, given] of Object.entries(tools)) {
    const call = (token) => rpc(token, "tools/call", { name, arguments: given });
    expect(await call(undefined)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("UNAUTHORIZED") }],
    });
    expect(JSON.stringify(await call(outsider))).not.toMatch(/secret-project|GHSA-widget/);
    const refused = await Promise.all(tokens.map(async (token) => (await call(token)).isError === true));
    expect([name, refused]).toEqual([
      name,
      name === "triage_findings" ? [true, true, false, false] : [false, false, false, false],
    ]);
  }
});

describe("a token", () => {
  test("is stored as a hash, works at once on another replica, and stops there once it is removed or has expired", async () => {
    const { lake, admin } = await start();
    let now = Date.now();
    const replica = await startApi(lake, { now: () => now });
    const { token } = await admin.send("/tokens", { name: "ci", role: "uploader", expires: "2999-01-01" });
    for (const { key } of await lake.store.bucket.list("private/"))
      expect(String(await lake.store.bucket.read(key))).not.toContain(token);
    const caller = withToken(replica, token);
    expect(await caller.data("/me")).toMatchObject({ name: "ci", grants: [{ role: "uploader", projects: ["*"] }] });
    now = Date.parse("2999-01-02");
    expect((await caller.get("/me")).status).toBe(401);
    now = Date.now();
    await admin.ask("DELETE", "/tokens/ci");
    await expect.poll(async () => (await caller.get("/me")).status, { timeout: 60_000, interval: 500 }).toBe(401);
  });

  test.each([
    [{ name: "a", role: "root" }, '"role" must be one of'],
    [{ name: "a", role: "viewer", project: "shop" }, 'no "project"'],
    [{ name: "a", role: "viewer", projects: [] }, "at least one project"],
    [{ name: "a", role: "viewer", expires: "2001-01-01" }, "not in the past"],
  ])("is not made from %j", async (body, message) => {
    const { admin } = await start();
    expect(await admin.post("/tokens", body)).toMatchObject({
      status: 400,
      body: { error: expect.stringContaining(message) },
    });
  });

  test("lifts the public limits, and keeps its answers out of shared caches", async () => {
    const { api, admin } = await start({ limits: "public" });
    const large = bom(...Array.from({ length: 101 }, (_, index) => `pkg:npm/p${index}@1.0.0`));
    expect((await api.post("/sbom/scan", large)).status).toBe(413);
    for (let round = 0; round < 4; round++) expect((await admin.post("/sbom/scan", large)).status).toBe(200);
    await admin.upload(SECRET, bom(WIDGET));
    const page = (client) => client.ask("GET", `/cve/${WIDGET_CVE}`, { root: true });
    const [before, own, after] = [await page(api), await page(admin), await page(api)];
    expect([before, own, after].map(({ text }) => text.includes(SECRET))).toEqual([false, true, false]);
    expect([own.headers["cache-control"], after.headers.vary]).toEqual(["no-store", expect.stringContaining("Cookie")]);
    expect((await admin.get(`/cve/${WIDGET_CVE}`)).headers["cache-control"]).toMatch(/^private/);
  });
});

test("--require-auth closes all but the probes, the sign-in and the links in mail", async () => {
  const { api, admin } = await start({ requiresAuth: true });
  expect((await admin.get(`/cve/${WIDGET_CVE}`)).status).toBe(200);
  const open = [];
  const declared = [...ROUTES, ...PAGES].map(({ method, path, atRoot }) => [
    method,
    atRoot === "only" ? path : `/api/v1${path}`,
  ]);
  for (const [method, path] of [...declared, ["GET", "/metrics"], ["GET", "/warehouse.duckdb"], ["POST", "/mcp"]]) {
    const { status } = await fetch(api.url + path.replace(/[:*]\w+/g, WIDGET_CVE), { method, redirect: "manual" });
    if (status !== 401) open.push(path.replace(/\/[^/]+\/:token$/, "/…"));
  }
  expect([...new Set(open)].sort()).toEqual(
    "/api/v1/health /api/v1/notify/… /api/v1/ready /assets/:name /client.mjs /digest/… /notify/… /sign-in /sign-in/callback /sign-in/openid /sign-out".split(
      " ",
    ),
  );
});

test("a session begins with a token, leads only to this site, cannot be forged, and ends with that token", async () => {
  const { lake, api, admin } = await start();
  const token = await addToken(lake, "viewer", ["*"], "person");
  const signIn = (next) =>
    api.ask("POST", "/sign-in", { root: true, redirect: "manual", body: formOf({ token, next }) });
  for (const next of ["//evil.example", "/\\evil.example", "https://evil.example", "/\t/evil.example"])
    expect((await signIn(next)).headers.location).toBe("/projects");
  const { headers } = await signIn("/usage?package=a");
  expect(headers).toMatchObject({
    location: "/usage?package=a",
    "set-cookie": expect.stringMatching(/HttpOnly; SameSite=Lax; Secure$/),
  });
  const [cookie] = headers["set-cookie"].split(";");
  const me = async (sent) => (await api.get("/me", { headers: { cookie: sent } })).status;
  expect([await me(cookie), await me(cookie.replace("=e", "=f"))]).toEqual([200, 401]);
  await admin.ask("DELETE", "/tokens/person");
  expect(await me(cookie)).toBe(401);
});

test.each([
  ["shop-*", "shop-api", true],
  ["shop-*", "shop", false],
  ["shop", "shop-api", false],
  ["*-api", "shop-api-old", false],
  ["a*a", "a", false],
  ["a*b*c", "a/x/b/y/c", true],
  ["shop.api", "shopXapi", false],
])("the pattern %s matches %s: %s", (pattern, name, matches) => expect(matchesGlob(pattern, name)).toBe(matches));

test("groups get roles from a list", () => {
  expect(parseGroupRoles("cn=security=admin, shop=Triager:shop-*")).toEqual([
    { group: "cn=security", role: "admin", projects: ["*"] },
    { group: "shop", role: "triager", projects: ["shop-*"] },
  ]);
  expect(() => parseGroupRoles("shop=boss")).toThrow(/GROUP=ROLE/);
});
