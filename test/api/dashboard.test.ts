import { json as readJson } from "node:stream/consumers";
import { expect, test } from "vitest";
import { DAY } from "../../domain/common/time.js";
import { startApi } from "../support/api.js";
import { bucketText } from "../support/contents.js";
import { Lake } from "../support/lake.js";
import { json, startUpstream } from "../support/upstream.js";

const USERS = { "token-one": { id: 1, login: "first" }, "token-two": { id: 2, login: "second" } };
const as = (token) => ({ headers: { authorization: `Bearer ${token}` } });

async function open() {
  const writes = [];
  const branch = { sha: "c2" };
  const clock = { now: Date.now() };
  const commit = (sha, parent, message) => ({
    sha,
    parents: [{ sha: parent }],
    commit: { message, tree: { sha: `tree-${sha}` }, author: { name: "first" } },
  });
  const writing = (read) => async (response, _, request) => {
    if (request.method !== "GET") writes.push([request.method, await readJson(request)]);
    json(200, read())(response);
  };
  const pull = {
    title: "Update xz from 5.4 to 5.6",
    state: "open",
    user: { id: 1 },
    base: { ref: "master" },
    head: { sha: "c2", ref: "xz", repo: { full_name: "first/nixpkgs", owner: { id: 1 } } },
  };
  const { urls } = await startUpstream({
    "github/user": (response, _, { headers }) => {
      const user = USERS[headers.authorization.split(" ")[1]];
      json(user ? 200 : 401, user ?? { message: "Bad credentials" })(response);
    },
    "github/repos/NixOS/nixpkgs/pulls/7": writing(() => pull),
    "github/repos/NixOS/nixpkgs/pulls/8": json(404, { message: "Not Found" }),
    "github/repos/NixOS/nixpkgs/pulls/7/commits": json(200, [
      commit("c1", "base", "xz: 5.4 => 5.6.\n\nThe body stays."),
      commit("c2", "c1", "tidy up"),
    ]),
    "github/repos/first/nixpkgs/git/commits": writing(() => ({ sha: `new${writes.length}` })),
    "github/repos/first/nixpkgs/git/ref/heads/xz": writing(() => ({ object: branch })),
    "github/repos/first/nixpkgs/git/refs/heads/xz": writing(() => ({})),
  });
  const lake = await Lake.open();
  return { lake, writes, branch, clock, api: await startApi(lake, { offline: false, urls, now: () => clock.now }) };
}

test("access is requested once in fourteen days, and only its owner reads the request", async () => {
  const { lake, api, clock } = await open();
  const request = async (options) => (await api.post("/access-request", {}, options)).status;
  expect([
    await request({}),
    await request(as("token-bad")),
    await request(as("token-one")),
    await request(as("token-one")),
  ]).toEqual([401, 502, 200, 429]);
  expect((await api.get("/access-request/FIRST", as("token-one"))).body.data.status).toBe("pending");
  expect((await api.get("/access-request/first", as("token-two"))).status).toBe(403);
  clock.now += 14 * DAY;
  expect(await request(as("token-one"))).toBe(200);
  expect((await bucketText(lake.store.bucket)) + JSON.stringify(api.logs)).not.toContain("token-one");
});

test("a pull request is checked, and only its author's messages and title are reworded", async () => {
  const { api, writes, branch } = await open();
  const { problems } = (await api.post("/pr/validate", { prNumber: 7 }, as("token-two"))).body.data;
  expect(problems.map(({ rule, where }) => `${where} ${rule}`)).toEqual([
    "title subject_format",
    "c1 subject_format",
    "c2 subject_prefix",
  ]);
  const fix = async (body, token = "token-one") =>
    (await api.post("/pr/fix", { prNumber: 7, ...body }, as(token))).status;
  expect([
    await fix({}, "token-two"),
    await fix({ prNumber: 8 }),
    await fix({ head: "c1" }),
    await fix({ dryRun: true }),
    writes,
  ]).toEqual([403, 404, 409, 200, []]);
  expect(await fix({})).toBe(200);
  expect(writes.splice(0)).toEqual([
    [
      "POST",
      { message: "xz: 5.4 -> 5.6\n\nThe body stays.", tree: "tree-c1", parents: ["base"], author: { name: "first" } },
    ],
    ["POST", { message: "tidy up", tree: "tree-c2", parents: ["new1"], author: { name: "first" } }],
    ["PATCH", { sha: "new2", force: true }],
    ["PATCH", { title: "xz: 5.4 -> 5.6" }],
  ]);
  branch.sha = "c3";
  expect([await fix({}), writes.map(([method]) => method)]).toEqual([409, ["POST", "POST"]]);
});

test("the signature route is gone, and none of these is in openapi.json", async () => {
  const { api } = await open();
  expect((await api.post("/pr/signature", {})).status).toBe(410);
  expect(
    Object.keys((await api.get("/openapi.json")).body.paths).filter((path) =>
      /access-request|^(\/api\/v1)?\/pr\//.test(path),
    ),
  ).toEqual([]);
});
