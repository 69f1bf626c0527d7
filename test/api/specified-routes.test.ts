// Sends a valid request to every route that the two specifications name, and requires a successful answer that passes
// the route's response schema. The routes are written out here so that the registry cannot vouch for itself.
// The store holds the sample, and every upstream is a server on loopback.
import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import { describe, expect, onTestFinished, test } from "vitest";
import { JOBS } from "../../activities/jobs.js";
import { ROUTES } from "../../api/routes/index.js";
import { SAMPLE_EARLIER, writeSample } from "../../sources/sample/index.js";
import { startApi } from "../support/api.js";
import { cve } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { startSmtp, subscribed, tokenIn } from "../support/mail.js";
import { scratchFolder } from "../support/processes.js";
import { SAMPLE_SBOM } from "../support/sample.js";
import { json, startUpstream } from "../support/upstream.js";

const ID = "CVE-2024-3094";
const NOW = "2025-01-26T00:00:00.000Z";
const COMMIT = "a".repeat(40);
const SBOM = JSON.parse(SAMPLE_SBOM);
const FOLLOWS = [{ kind: "cve", key: ID }];

// The sample is ingested twice, because /freshness measures only what arrived after the first load.
const lake = await Lake.open();
const earlierMirror = scratchFolder();
const currentMirror = scratchFolder();
await writeSample(earlierMirror, SAMPLE_EARLIER);
await writeSample(currentMirror);
await lake.ingest(earlierMirror, { now: SAMPLE_EARLIER });
await lake.ingest(currentMirror, { now: NOW });
await lake.followUp({ time: NOW });

const NIXPKGS = "github/repos/NixOS/nixpkgs";
const PULL = {
  number: 1,
  title: "xz: 5.6.1 -> 5.4.6",
  body: `Fixes ${ID}`,
  state: "open",
  user: { id: 1 },
  base: { ref: "master" },
  head: { sha: COMMIT, ref: "xz", repo: { full_name: "someone/nixpkgs", owner: { id: 1 } } },
};
const UPSTREAM_ANSWERS = {
  [`services/cve/${ID}`]: json(200, cve(ID)),
  "github/advisories": json(200, [{ ghsa_id: "GHSA-jfh8-c2jp-5v3q", severity: "critical" }]),
  "github/search/issues": json(200, { total_count: 1, incomplete_results: false, items: [PULL] }),
  "github/user": json(200, { id: 1, login: "someone" }),
  [`${NIXPKGS}/commits/nixos-unstable`]: json(200, { sha: COMMIT, commit: { committer: { date: NOW } } }),
  [`${NIXPKGS}/pulls/1`]: json(200, PULL),
  [`${NIXPKGS}/pulls/1/commits`]: json(200, [
    { sha: COMMIT, parents: [{ sha: "base" }], commit: { message: PULL.title, tree: { sha: "tree" } } },
  ]),
  "hydra/api/latestbuilds": json(200, [{ id: 5, buildstatus: 0, timestamp: 9 }]),
  "repology/tools/project-by": json(200, [{ repo: "arch", version: "5.6.2" }]),
  "release-notes": `Fixes ${ID}`,
};

async function start(settings = {}) {
  const upstream = await startUpstream(UPSTREAM_ANSWERS);
  const api = await startApi(lake, {
    offline: false,
    urls: upstream.urls,
    reachable: { hosts: ["127.0.0.1"], allowPrivate: true },
    githubToken: "server-token",
    now: () => Date.parse(NOW),
    ...settings,
  });
  return { api, upstream };
}

const ajv = addFormats(new Ajv({ allErrors: true }));

/** Finds the declaration of the route that serves a request. A fixed path wins over one with parameters. */
function findRoute(method, pathAndQuery) {
  const [path] = pathAndQuery.split("?");
  const routes = ROUTES.filter((route) => route.method === method);
  const pattern = (route) => new RegExp(`^${route.path.replace(/:\w+/g, "[^/]+").replace(/\*\w+/g, ".+")}$`);
  return routes.find((route) => route.path === path) ?? routes.find((route) => pattern(route).test(path));
}

/** Sends a request, and requires status 200 and a body that passes the route's response schema. */
async function expectServed(api, method, path, { body = undefined, ...options } = {}) {
  const answer = await api.ask(method, path, { body: JSON.stringify(body), ...options });
  expect(answer.status, answer.text).toBe(200);
  const { response, produces } = findRoute(method, path);
  if (answer.body === undefined) expect(answer.headers["content-type"]).toContain(produces ?? "json");
  const validate = ajv.compile(response);
  expect(validate(answer.body ?? answer.text) ? [] : validate.errors).toEqual([]);
}

const words = (text) => text.trim().split(/\s+/);

test.each(
  words(`
    /cve/${ID} /cve/${ID}/history /cve/${ID}/at/${NOW} /cve/${ID}/dossier /cve/${ID}/lifecycle /cve/${ID}/verify
    /cve/${ID}/provenance /cve/${ID}/osv /cve/${ID}/exploit-signals /cve/${ID}/ai-assessment /cve/${ID}/distro/channels

    /search?q=xz /aliases/${ID} /relations/${ID} /mitre/recent /exploitability /kev/recent /newly-actionable
    /feed/rss /feed/atom /feed/osv/pkgset /osv-details/GHSA-jfh8-c2jp-5v3q /ghsa

    /osv/lodash /vulns/lodash /graph/package/lodash/vulns?ecosystem=npm /packages/index /search/package/lodash
    /package/lodash/history /purl/pkg:npm/lodash@4.17.15 /sbom/formats

    /stats /ecosystem-stats /ecosystem-severity/npm /recent-advisories /trending /severity-breakdown /fix-rate
    /data-quality/stats /analytics?date=2024-03-29 /analytics/time-to-fix /freshness /nvd/status

    /sources /health /version /openapi.json /agent-manifest

    /issues /issues/300055 /package/xz/prs /rebuild-impact /rebuild-impact/xz /fix-etas /package-health
    /package-health/xz /distro/channels /distro/channels/history?channel=nixos-unstable /distro/pr/1/backports
    /distro/build/xz /distro/versions/xz /distro/ahead /distro/stats /distro/cves`),
)("GET %s is served", async (path) => {
  const { api } = await start();
  await expectServed(api, "GET", path);
});

test.each(["/feed/rss", "/feed/atom", "/.well-known/svc-agent.json"])("GET %s is served at the root", async (path) => {
  const { api } = await start();
  await expectServed(api, "GET", path, { root: true });
});

test.each([
  ["/cve/batch", { cves: [ID] }],
  ["/cve/status", { cves: [ID] }],
  ["/remediation/plan", { packages: [{ ecosystem: "npm", name: "lodash", version: "4.17.15" }] }],
  ["/sbom", SBOM],
  ["/sbom/scan", SBOM],
  ["/sbom/time-travel", { sbom: SBOM, date: "2021-12-16" }],
])("POST %s is served", async (path, body) => {
  const { api } = await start();
  await expectServed(api, "POST", path, { body });
});

test("GET /distro/stable/:series/containment/:sha is served", async () => {
  const folder = `nixos/24.05/nixos-24.05.1.${COMMIT.slice(0, 12)}`;
  const listing = (name) =>
    `<ListBucketResult><CommonPrefixes><Prefix>${name}/</Prefix></CommonPrefixes></ListBucketResult>`;
  const upstream = await startUpstream({
    "nix-releases/": (response, { prefix }) => response.end(listing(prefix === "nixos/" ? "nixos/24.05" : folder)),
    [`${NIXPKGS}/commits/${COMMIT}`]: json(200, { sha: COMMIT }),
    [`${NIXPKGS}/compare/${COMMIT}...${COMMIT.slice(0, 12)}`]: json(200, { status: "identical" }),
  });
  const withReleases = await Lake.open();
  await withReleases.ingest(upstream, { sources: ["releases"] });
  const api = await startApi(withReleases, { offline: false, urls: upstream.urls });
  await expectServed(api, "GET", `/distro/stable/24.05/containment/${COMMIT}`);
});

test("GET /verify-fix is served", async () => {
  const { api, upstream } = await start();
  await expectServed(api, "GET", `/verify-fix?cves=${ID}&url=${upstream.url}/release-notes`);
});

test("POST /prefetch/url is served", async () => {
  const { api, upstream } = await start();
  await expectServed(api, "POST", "/prefetch/url", { body: { url: `${upstream.url}/release-notes` } });
});

test.each([
  ["POST", "/access-request", undefined],
  ["GET", "/access-request/someone", undefined],
  ["POST", "/pr/validate", { prNumber: 1 }],
  ["POST", "/pr/fix", { prNumber: 1, dryRun: true }],
])("%s %s is served to a caller with a GitHub token", async (method, path, body) => {
  const { api } = await start();
  await expectServed(api, method, path, { body, headers: { authorization: "Bearer caller-token" } });
});

test("POST /pr/signature, which is retired, answers 410", async () => {
  const { api } = await start();
  expect(await api.post("/pr/signature", {})).toMatchObject({
    status: 410,
    body: { success: false, error: "This route is retired", code: "GONE" },
  });
});

describe("on a server that sends email", () => {
  let readers = 0;

  /** Starts a server with an SMTP server behind it, and picks an address that no other test has used. */
  async function startWithMail() {
    const smtp = await startSmtp();
    onTestFinished(smtp.stop);
    lake.context.outbound.smtp = smtp.url;
    const jobs = { sendWelcome: (id, baseUrl) => JOBS.sendWelcome(lake.context, id, baseUrl) };
    const { api } = await start({ sendsMail: true, jobs });
    return { api, smtp, email: `reader${++readers}@example.com` };
  }

  test("POST /notify/subscribe is served", async () => {
    const { api, email } = await startWithMail();
    await expectServed(api, "POST", "/notify/subscribe", { body: { email, follows: FOLLOWS } });
  });

  test("POST /notify/confirm/:token is served for the token in the email", async () => {
    const { api, smtp, email } = await startWithMail();
    await api.post("/notify/subscribe", { email, follows: FOLLOWS });
    await expectServed(api, "POST", `/notify/confirm/${tokenIn(smtp.inbox[0], "confirm")}`);
  });

  test.each([
    ["GET", "/notify/subscription", undefined],
    ["POST", "/notify/follows", { follows: FOLLOWS }],
    ["POST", "/notify/unsubscribe", undefined],
    ["POST", "/notify/delete", undefined],
  ])("%s %s/:token is served to a subscriber", async (method, path, body) => {
    const { api, smtp, email } = await startWithMail();
    const token = await subscribed(api, smtp, email, FOLLOWS);
    await expectServed(api, method, `${path}/${token}`, { body });
  });

  test("POST /notify/resubscribe/:token is served to someone who has unsubscribed", async () => {
    const { api, smtp, email } = await startWithMail();
    const token = await subscribed(api, smtp, email, FOLLOWS);
    await api.post(`/notify/unsubscribe/${token}`);
    await expectServed(api, "POST", `/notify/resubscribe/${token}`);
  });
});

test("a path that no route has answers 404", async () => {
  const { api } = await start();
  expect(await api.get("/no/such/route")).toMatchObject({ status: 404, body: { code: "NOT_FOUND" } });
});
