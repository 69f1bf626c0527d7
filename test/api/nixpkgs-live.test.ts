// The live Nixpkgs upstreams on loopback. GitHub's commits and comparisons come from a real git history.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { startApi } from "../support/api.js";
import { Lake } from "../support/lake.js";
import { scratchFolder } from "../support/processes.js";
import { json, startUpstream } from "../support/upstream.js";

const folder = scratchFolder();
const git = (...args) =>
  execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", ...args], {
    cwd: folder,
    encoding: "utf8",
    stdio: "pipe",
  }).trim();
const commit = (message) => (git("commit", "--allow-empty", "-m", message), git("rev-parse", "HEAD"));
git("init", "-b", "master");
const ROOT = commit("root");
const FIX = commit("the fix");
git("branch", "nixos-unstable", commit("later"));
git("checkout", "-b", "nixos-24.05", ROOT);
const STABLE = Array.from({ length: 9 }, (_, at) => commit(`stable ${at}`));
git("branch", "nixos-23.11", ROOT);

const attempt = (...args) => {
  try {
    return git(...args);
  } catch {
    return null;
  }
};
const REPO = "github/repos/NixOS/nixpkgs";
const pull = (number, base, merge, more = {}) => ({
  number,
  title: `widget: fix ${number}`,
  state: "closed",
  merged: true,
  merged_at: "2024-06-01T00:00:00Z",
  merge_commit_sha: merge,
  base: { ref: base },
  ...more,
});
const PULLS = [
  pull(10, "master", FIX, { body: "CVE-2024-1000" }),
  pull(11, "release-24.05", STABLE[3], { body: "Bot-based backport of #10" }),
  pull(12, "release-23.11", ROOT, { body: "CVE-2024-1000 #10", merged: false, state: "open" }),
  pull(13, "release-23.11", ROOT, { body: "CVE-2024-1000", title: "widget: mark as insecure" }),
];

function gitHub(path) {
  const [, kind, rest = ""] = new RegExp(`^${REPO}/(commits|compare|pulls)/(.+)`).exec(path) ?? [];
  const resolve = (name) => attempt("rev-parse", "--verify", `${name}^{commit}`);
  const notFound = json(404, { message: "Not Found" });
  if (kind === "pulls")
    return PULLS.filter(({ number }) => String(number) === rest).map((one) => json(200, one))[0] ?? notFound;
  if (kind === "commits")
    return resolve(rest)
      ? json(200, { sha: resolve(rest), commit: { committer: { date: "2024-06-01T00:00:00Z" } } })
      : notFound;
  if (kind !== "compare") return undefined;
  const [base, head] = rest.split("...").map(resolve);
  const shared = base && head && git("merge-base", base, head);
  return shared
    ? json(200, {
        status: base === head ? "identical" : shared === base ? "ahead" : shared === head ? "behind" : "diverged",
      })
    : notFound;
}

const search = (response, { q }) => {
  const items = PULLS.filter(({ body }) => body.includes(q.split(" ").at(-1).replaceAll('"', "")));
  json(200, { total_count: items.length, incomplete_results: false, items })(response);
};
const channelSet = (time, states) =>
  json(200, {
    status: "success",
    data: {
      result: states.map(([channel, revision, status, variant = "primary"]) => ({
        metric: { channel, revision, status, variant, job: "x" },
        value: [Date.parse(time) / 1000, "1"],
      })),
    },
  });
const listing = (folders, next = "") =>
  `<ListBucketResult>${folders.map((name) => `<CommonPrefixes><Prefix>${name}/</Prefix></CommonPrefixes><Contents><Key>${name}</Key><LastModified>2024-06-01T00:00:00.000Z</LastModified></Contents>`).join("")}${next && `<NextContinuationToken>${next}</NextContinuationToken>`}</ListBucketResult>`;
const at = (minutes) => new Date(Date.parse("2024-06-02") + minutes * 60_000).toISOString();
const STATES = [
  ["nixos-unstable", git("rev-parse", "nixos-unstable"), "rolling"],
  ["nixos-24.05", STABLE.at(-1), "stable"],
  ["nixos-23.11", ROOT, "deprecated"],
];

async function world(overrides = {}, sources = ["channels", "releases"]) {
  const releases = STABLE.map(
    (revision, index) => `nixos/24.05/nixos-24.05.${995 + index}.${revision.slice(0, 12)}`,
  ).sort();
  const paths = {
    "github/search/issues": search,
    "prometheus/api/v1/query": channelSet(at(0), STATES),
    "nix-releases/": (response, query) =>
      response.end(
        query.prefix === "nixos/"
          ? listing(["nixos/24.05", "nixos/22.05", "nixos/unstable"])
          : query.prefix === "nixos/22.05/"
            ? listing(["nixos/22.05/nixos-22.05.1.0000000"])
            : query["continuation-token"]
              ? listing(releases.slice(4))
              : listing(releases.slice(0, 4), "more"),
      ),
    ...overrides,
  };
  const upstream = await startUpstream(new Proxy(paths, { get: (own, path) => own[path] ?? gitHub(path) }));
  const lake = await Lake.open();
  const clock = { minutes: 0 };
  const api = await startApi(lake, {
    offline: false,
    urls: upstream.urls,
    responseCache: false,
    now: () => Date.parse(at(clock.minutes)),
  });
  const poll = async (minutes, which = sources) => {
    const { errors } = await lake.ingest(upstream, { sources: which, now: at((clock.minutes = minutes)) });
    await api.watcher.refresh();
    return errors;
  };
  if (sources.length > 0) expect(await poll(0)).toEqual([]);
  return { paths, upstream, lake, api, poll, clock };
}

test("a channel is retired only after it stays away, and each snapshot names the one before", async () => {
  const { paths, api, poll } = await world({}, ["channels"]);
  const report = (minutes, states) => (
    (paths["prometheus/api/v1/query"] = channelSet(at(minutes), states)),
    poll(minutes)
  );
  const history = async (query) => api.data(`/distro/channels/history?channel=distro-23.11${query}`);
  expect((await api.get("/distro/channels")).body).toMatchObject({
    basis: "observed",
    evaluatedAt: at(0),
    channels: {
      currentStable: { version: "24.05", latestCommit: STABLE.at(-1).slice(0, 7) },
      previousStable: { status: "deprecated" },
    },
  });
  expect(await report(30, [])).toEqual([expect.stringContaining("lists no channel")]);
  await report(60, STATES.slice(0, 1));
  await report(90, STATES);
  expect((await api.get("/distro/channels")).body).toMatchObject({ unchangedSince: at(0), allChannels: { length: 3 } });
  await report(120, [...STATES.slice(0, 2), ["nixos-23.11", ROOT, "unmaintained"]]);
  for (const minutes of [150, 180, 210]) await report(minutes, STATES.slice(0, 2));
  const { entries } = await history("");
  expect(entries).toMatchObject([
    { kind: "retired", to: null, observedAt: at(210), previousSnapshot: entries[1].snapshot },
    { kind: "status", previousStatus: "deprecated" },
    { kind: "appeared", from: null },
  ]);
  expect((await history(`&limit=1&before=${(await history("&limit=1")).nextBefore}`)).entries).toEqual([entries[1]]);
  expect([
    (await api.get("/distro/channels/history")).body.code,
    (await api.get("/distro/channels/history?channel=x")).body.code,
  ]).toEqual(["CHANNEL_REQUIRED", "CHANNEL_UNKNOWN"]);
});

test("a stale reading gives way to the branches, and those failing is a 500", async () => {
  const { api, clock } = await world({}, ["channels"]);
  clock.minutes = 600;
  const { body } = await api.get("/distro/channels");
  expect([
    body.basis,
    body.channels.currentStable.commitDate,
    "revision" in body.channels.unstable,
    body.observation.reason,
  ]).toEqual(["inferred", "2024-06-01T00:00:00.000Z", false, expect.stringContaining("10 hours")]);
  expect(
    (await (await world({ [`${REPO}/commits/nixos-unstable`]: json(500, {}) }, [])).api.get("/distro/channels")).status,
  ).toBe(500);
});

test("only a merged commit in the channel's revision is a fix", async () => {
  const { api } = await world();
  expect((await api.data("/cve/CVE-2024-1000/distro/channels")).channelStatus).toMatchObject({
    unstable: { fixed: true, pr: { number: 10 } },
    "24.05": { fixed: true, pr: { number: 11 } },
    23.11: { fixed: false, checked: true, pr: null },
  });
});

test("a pull request's backports are listed by branch, merged or not", async () => {
  const { api } = await world();
  expect(await api.data("/distro/pr/10/backports")).toMatchObject({
    mergeCommit: FIX,
    backports: { "release-24.05": { mergeCommit: STABLE[3] }, "release-23.11": { merged: false, mergeCommit: null } },
  });
});

test("the backports of an unknown pull request answer 404", async () => {
  const { api } = await world();
  expect((await api.get("/distro/pr/99/backports")).status).toBe(404);
});

test("the backports of a malformed pull request number answer 400", async () => {
  const { api } = await world();
  expect((await api.get("/distro/pr/1%2F2/backports")).status).toBe(400);
});

test("bisection finds the first release of every commit, and tells the other outcomes apart", async () => {
  const { api, upstream, clock } = await world();
  const outcome = async (series, sha) => (await api.get(`/distro/stable/${series}/containment/${sha}`)).body;
  for (const [index, sha] of STABLE.entries()) {
    upstream.served();
    const { landedIn, lastUncontainedRelease } = await outcome("24.05", sha);
    expect([landedIn.release.split(".")[2], lastUncontainedRelease?.revision, upstream.served().length <= 6]).toEqual([
      String(995 + index),
      STABLE[index - 1]?.slice(0, 12),
      true,
    ]);
  }
  const others = [
    await outcome("24.05", FIX),
    await outcome("24.05", "f".repeat(40)),
    await outcome("19.03", FIX),
    await outcome("22.05", FIX),
  ];
  expect(others.map((answer) => answer.outcome)).toEqual([
    "not_landed",
    "commit_unknown",
    "series_unknown",
    "release_history_unresolvable",
  ]);
  clock.minutes = 3000;
  expect(await outcome("24.05", FIX)).toMatchObject({ success: false, upstream: "the release bucket" });
});

test.each([
  ["a secondary limit", json(403, { message: "You have exceeded a secondary rate limit" })],
  ["429", json(429, {}, { "retry-after": "60" })],
  ["a spent budget", json(403, {}, { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "99999999999" })],
])("after %s GitHub is not asked again, and nothing reads as no", async (_, refusal) => {
  const { api, upstream } = await world({ [`${REPO}/pulls/10`]: refusal });
  expect(await api.data("/cve/CVE-2024-1000/distro/channels")).toMatchObject({
    partial: true,
    channelStatus: { unstable: { fixed: false, checked: false, reason: expect.stringContaining("rate limit") } },
  });
  upstream.served();
  expect([(await api.get(`/distro/stable/24.05/containment/${FIX}`)).body.upstream, upstream.requests]).toEqual([
    "GitHub",
    [],
  ]);
});

test("a search that timed out is no empty list", async () => {
  const { api } = await world({
    "github/search/issues": json(200, { total_count: 0, incomplete_results: true, items: [] }),
  });
  for (const path of ["/cve/CVE-2024-1000/distro/channels", "/distro/pr/10/backports", "/package/widget/prs"])
    expect((await api.get(path)).status).toBe(502);
});

test("Hydra's failed build is found, no job is not, and its HTML is a 502", async () => {
  const builds = (response, { job }) =>
    job.startsWith("html")
      ? response.end("<html>")
      : json(200, job === "xz.x86_64-linux" ? [{ id: 5, buildstatus: 2, timestamp: 9 }] : [])(response);
  const { api, upstream } = await world({ "hydra/api/latestbuilds": builds }, []);
  expect(await api.data("/distro/build/xz")).toMatchObject({
    found: true,
    platforms: { "x86_64-linux": { latestBuild: 5, buildStatus: 2 } },
  });
  upstream.served();
  expect([
    (await api.data("/distro/build/xz")).found,
    upstream.served(),
    (await api.data("/distro/build/none")).found,
  ]).toEqual([true, [], false]);
  expect(await api.get("/distro/build/html")).toMatchObject({ status: 502, body: { data: null } });
});

test("a channel's packages come from the folder that its revision led to, and leave with the channel", async () => {
  const files = STATES.flatMap(([name, revision]) => [
    [
      `nix-channels/${name}/git-revision`,
      (response) => response.writeHead(302, { location: `/release/${name}/git-revision` }).end(),
    ],
    [`release/${name}/git-revision`, revision],
    [
      `release/${name}/packages.json.br`,
      JSON.stringify({ version: "2", packages: { 'a"b': { version: "1", meta: { homepage: ["x"] } } } }),
    ],
  ]);
  const { paths, lake, poll, upstream } = await world(Object.fromEntries(files), ["channels", "pkgset"]);
  expect(await lake.column("SELECT DISTINCT attr FROM pkgset_packages")).toEqual(['a"b']);
  upstream.served();
  for (const minutes of [30, 90, 120]) {
    paths["prometheus/api/v1/query"] = channelSet(at(minutes), STATES.slice(0, 2));
    await poll(minutes);
  }
  expect([
    upstream.served().filter((path) => path.endsWith(".br")),
    await lake.column("SELECT channel FROM pkgset_packages ORDER BY 1"),
  ]).toEqual([[], ["nixos-24.05", "nixos-unstable"]]);
});

test("the tracker's first load outlasts a rate limit, and Repology is asked only about open issues", async () => {
  const all = [1, 2, 3].map((number) => ({
    number,
    title: `pkg${number}: CVE-2024-100${number}`,
    state: number === 3 ? "open" : "closed",
    updated_at: `2024-06-01T0${number}:00:00Z`,
  }));
  let budget = 1;
  const issues = (response, { since = "" }) => {
    const rest = all.filter(({ updated_at }) => updated_at >= since);
    (budget-- > 0
      ? json(200, rest.slice(0, 2), rest.length > 2 ? { link: '</github/next>; rel="next"' } : {})
      : json(429, {}))(response);
  };
  const { lake, poll, upstream } = await world(
    { [`${REPO}/issues`]: issues, "repology/tools/project-by": json(200, [{ repo: "arch", version: "1" }]) },
    ["tracker"],
  );
  expect((await lake.source("tracker")).loaded).toBe(false);
  budget = 5;
  await poll(30);
  expect(await lake.source("tracker")).toMatchObject({ loaded: true, records: 3 });
  upstream.served();
  await poll(60, ["repology"]);
  await poll(90, ["repology"]);
  expect(upstream.requests.map(({ query }) => query.name)).toEqual(["pkg3"]);
});
