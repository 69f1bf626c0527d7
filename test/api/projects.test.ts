import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { JOBS } from "../../activities/jobs.js";
import { takeReading } from "../../features/notifications/digest/readings.js";
import { cleanUpProjects } from "../../features/projects/clean-up.js";
import { projectSteps } from "../../workflows/steps/projects.js";
import { startApi } from "../support/api.js";
import { cve, cveFiles, utf16 } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { startSmtp } from "../support/mail.js";
import { bom, openVex } from "../support/packages.js";
import { vulnlakeJson } from "../support/processes.js";
import {
  addToken,
  FIXED_WIDGET,
  GADGET,
  GADGET_CVE,
  WIDGET,
  WIDGET_CVE,
  withToken,
  world,
} from "../support/projects.js";
import { listenForTest } from "../support/upstream.js";

const NOT_AFFECTED = { state: "not_affected", justification: "vulnerable_code_not_in_execute_path" };

/** A store whose clock the test moves. It starts on 2 June 2024. */
async function start() {
  const lake = await Lake.open();
  let time = "2024-06-02T00:00:00.000Z";
  await lake.ingest(world(), { asOf: "2024-06-01T12:00:00.000Z" });
  const settings = { now: () => Date.parse(time), sendsMail: true };
  const api = await startApi(lake, settings);
  const token = await addToken(lake, "admin", ["*"], "ada");
  const admin = withToken(api, token);
  const follow = () => projectSteps(lake.activitiesWith({}), time);
  return {
    lake,
    api,
    admin,
    follow,
    replica: async () => withToken(await startApi(lake, settings), token),
    /** Moves the clock to a day, ingests a world if one is given, and runs the workflow's steps. */
    async reach(day, files = undefined) {
      time = `${day}T00:00:00.000Z`;
      if (files) await lake.ingest(files, { asOf: time });
      await api.watcher.refresh();
      return follow();
    },
    statuses: async (id, query = "") =>
      Object.fromEntries(
        (await admin.data(`/exposure/${id}${query}`)).projects.map(({ name, status }) => [name, status]),
      ),
    findings: async (name, query = "") => (await admin.data(`/projects/${name}/findings${query}`)).findings,
    decide: (name, decision, id = WIDGET_CVE) =>
      admin.send(`/projects/${name}/triage`, { findings: [id], ...decision }),
    gate: async (name) => (await admin.data(`/projects/${name}/scan`)).gate.exitCode,
  };
}

describe("exposure", () => {
  test("tells affected, not affected and unknown apart, by any id of the flaw", async () => {
    const { admin, statuses } = await start();
    await admin.upload("old", bom(WIDGET));
    await admin.upload("fixed", bom(FIXED_WIDGET));
    await admin.upload("without", bom(GADGET));
    await admin.upload("unversioned", bom("pkg:npm/widget"));
    await admin.upload("unloaded", bom("pkg:pypi/flask@1.0"));
    await admin.upload("unidentified", bom(GADGET, { type: "library", name: "mystery" }));
    await admin.upload("empty", bom());
    const expected = { old: "affected", fixed: "not_affected", without: "not_affected" };
    const unknown = { unversioned: "unknown", unloaded: "unknown", unidentified: "unknown", empty: "unknown" };
    for (const id of [WIDGET_CVE, "cve-2024-1000", "GHSA-widget"])
      expect(await statuses(id)).toEqual({ ...expected, ...unknown });
    // No advisory ties these to a package, so no project can be cleared of them.
    for (const id of [GADGET_CVE, "CVE-2030-1234", "GHSA-none"])
      expect(new Set(Object.values(await statuses(id)))).toEqual(new Set(["unknown"]));
    expect((await admin.get("/exposure/CVE-24")).status).toBe(400);
  });

  test("a past date has the inventory, the advisories and the decisions of that date", async () => {
    const { admin, statuses, reach, decide, findings } = await start();
    await admin.upload("shop", bom(WIDGET, GADGET));
    await reach("2024-06-10", world({ gadget: true }));
    await decide("shop", NOT_AFFECTED);
    await reach("2024-06-20");
    await admin.upload("shop", bom(WIDGET), "2");
    const on = (id) =>
      Promise.all(["01", "05", "15", "20"].map(async (day) => (await statuses(id, `?at=2024-06-${day}`)).shop));
    expect(await on(WIDGET_CVE)).toEqual([undefined, "affected", "not_affected", "not_affected"]);
    expect(await on(GADGET_CVE)).toEqual([undefined, "unknown", "affected", "not_affected"]);
    expect(await findings("shop", "?at=2024-06-05")).toMatchObject([{ id: "GHSA-widget", state: "open" }]);
    expect((await admin.data("/projects?at=2024-06-15")).projects).toMatchObject([
      { version: "1", findings: { critical: 1, settled: 1 } },
    ]);
    const users = async (query) => (await admin.data(`/usage?package=gadget${query}`)).projects.length;
    expect([await users(""), await users("&at=2024-06-15")]).toEqual([0, 1]);
    expect((await admin.get("/projects?at=2030-01-01")).status).toBe(400);
  });

  test("an older version counts for as long as it is kept", async () => {
    const { admin, statuses } = await start();
    await admin.upload("shop", bom(WIDGET), "1");
    await admin.upload("shop", bom(FIXED_WIDGET), "2");
    const withKept = async (keep) => (await admin.send("/projects/shop", { keep }), (await statuses(WIDGET_CVE)).shop);
    expect([await withKept(["1"]), await withKept([])]).toEqual(["affected", "not_affected"]);
  });
});

describe("uploads", () => {
  test("are kept byte for byte, and one that fails leaves the last in force", async () => {
    const { api, lake, admin, statuses } = await start();
    const bytes = utf16(JSON.stringify(bom(WIDGET), null, 1));
    await admin.upload("a/b c", bytes);
    const brokenLock = {
      files: [
        { path: "package-lock.json", content: "{" },
        { path: "requirements.txt", content: "a==1" },
      ],
    };
    for (const broken of [
      "{",
      "hello",
      brokenLock,
      { files: [{ path: "package.json", content: '{"dependencies":{"a":"1"}}' }] },
    ])
      expect([400, 422]).toContain((await admin.post("/projects/a%2Fb%20c/uploads", broken)).status);
    expect(await statuses(WIDGET_CVE)).toEqual({ "a/b c": "affected" });
    const { uploads } = await admin.data("/projects/a%2Fb%20c");
    expect(uploads).toMatchObject([{ by: "ada", version: "1" }]);
    await cleanUpProjects(lake.store.bucket, Date.now() + 10 * 86_400_000);
    const headers = { "x-api-key": await addToken(lake, "viewer") };
    const download = await fetch(`${api.url}/api/v1/projects/a%2Fb%20c/uploads/${uploads[0].id}`, { headers });
    expect(Buffer.from(await download.arrayBuffer())).toEqual(bytes);
  });

  test("give each finding its first-seen and resolved times", async () => {
    const { admin, reach } = await start();
    await admin.upload("shop", bom(WIDGET, GADGET));
    await reach("2024-06-10", world({ gadget: true }));
    await reach("2024-06-12");
    await admin.upload("shop", bom(FIXED_WIDGET, "pkg:npm/gadget@1.5.0"), "2");
    expect(await admin.data("/projects/shop/findings?resolved")).toMatchObject({
      findings: [{ id: "GHSA-gadget", firstSeenAt: "2024-06-10T00:00:00.000Z" }],
      resolved: [
        { id: "GHSA-widget", firstSeenAt: "2024-06-02T00:00:00.000Z", resolvedAt: "2024-06-12T00:00:00.000Z" },
      ],
    });
    const { trend } = await admin.data("/projects");
    expect([trend[0], trend[8], trend[10]].map(({ date, critical, high }) => [date.slice(5), critical, high])).toEqual([
      ["06-02", 0, 1],
      ["06-10", 1, 1],
      ["06-12", 1, 0],
    ]);
  });

  test("of a deleted project leave the bucket, with its name", async () => {
    const { lake, admin, follow, decide } = await start();
    await admin.upload("doomed-project", bom(WIDGET, "pkg:npm/telltale@1.0.0"));
    await decide("doomed-project", { comment: "telltale" });
    await follow();
    await admin.ask("DELETE", "/projects/doomed-project");
    const files = readdirSync(lake.store.bucket.location, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    const paths = files.map((file) => join(file.parentPath, file.name));
    expect(paths.filter((path) => /doomed-project|telltale/.test(readFileSync(path, "latin1")))).toEqual([]);
    expect((await admin.data("/projects")).projects).toEqual([]);
  });
});

describe("Dependency-Track's API", () => {
  const encoded = (...purls) => btoa(JSON.stringify(bom(...purls)));

  test("creates a project only with autoCreate, and then finds it by name or UUID", async () => {
    const { admin, statuses } = await start();
    const put = (body) => admin.ask("PUT", "/bom", { body: JSON.stringify(body) });
    const named = { projectName: "shop", projectVersion: "1.0", bom: encoded(WIDGET), projectTags: [{ name: "web" }] };
    expect((await put(named)).status).toBe(404);
    const { body: accepted } = await put({ ...named, autoCreate: true });
    for (const route of ["bom", "event"])
      expect((await admin.get(`/${route}/token/${accepted.token}`)).body).toEqual({ processing: false });
    const { body: project } = await admin.get("/project/lookup?name=shop&version=1.0");
    expect(project).toMatchObject({
      uuid: accepted.projectUuid,
      name: "shop",
      version: "1.0",
      tags: [{ name: "web" }],
    });
    expect((await admin.get(`/project/${project.uuid}`)).body).toEqual(project);
    expect((await admin.get("/project/lookup?name=shop&version=9")).status).toBe(404);
    expect((await put({ project: project.uuid, bom: JSON.stringify(bom()) })).body.error).toMatch(/base64/);
    expect(await statuses(WIDGET_CVE)).toEqual({ shop: "affected" });
    await put({ project: project.uuid, bom: encoded(FIXED_WIDGET) });
    expect(await statuses(WIDGET_CVE)).toEqual({ shop: "not_affected" });
  });
});

describe("triage", () => {
  test("carries over while the package is the same, and the gate honours it", async () => {
    const { admin, decide, gate, findings } = await start();
    await admin.upload("shop", bom(WIDGET));
    await admin.upload("other", bom(WIDGET));
    await decide("shop", { state: "under_investigation", assignee: "kim" });
    expect(await gate("shop")).toBe(1);
    await decide("shop", NOT_AFFECTED);
    expect([await gate("shop"), await gate("other")]).toEqual([0, 1]);
    expect((await admin.upload("shop", bom(`${WIDGET}?x=y`, GADGET), "2")).gate.exitCode).toBe(0);
    expect(await findings("shop")).toMatchObject([{ triage: { ...NOT_AFFECTED, by: "ada", assignee: "kim" } }]);
    expect((await admin.send("/projects/shop/scan", bom("pkg:npm/widget@1.1.0"))).gate.exitCode).toBe(1);
    expect((await admin.data("/projects/shop")).version).toBe("2");
  });

  test("reopens when it expires, and when the CVE enters KEV", async () => {
    const { admin, decide, gate, findings, reach } = await start();
    await admin.upload("shop", bom(WIDGET));
    await decide("shop", { state: "accepted", until: "2024-06-05" });
    await reach("2024-06-05");
    expect(await gate("shop")).toBe(0);
    expect(await reach("2024-06-06")).toEqual({ judged: 1, alerts: 1 });
    expect([await gate("shop"), await findings("shop")]).toMatchObject([
      1,
      [{ state: "open", triage: { reopened: "expired" } }],
    ]);
    await decide("shop", NOT_AFFECTED);
    await reach("2024-06-07", world({ exploited: [WIDGET_CVE] }));
    expect([await gate("shop"), await findings("shop")]).toMatchObject([
      1,
      [{ state: "open", triage: { reopened: "kev" } }],
    ]);
    await decide("shop", NOT_AFFECTED);
    expect(await gate("shop")).toBe(0);
  });

  test("by many people at once, on two replicas, loses nothing", async () => {
    const { admin, replica } = await start();
    await admin.upload("shop", bom(WIDGET));
    const servers = [admin, await replica()];
    const comments = Array.from({ length: 12 }, (_, index) => `Comment ${index}`);
    await Promise.all(
      comments.map((comment, at) => servers[at % 2].send("/projects/shop/triage", { findings: [WIDGET_CVE], comment })),
    );
    expect((await admin.data("/projects/shop/triage")).entries.map(({ comment }) => comment).sort()).toEqual(
      comments.sort(),
    );
  });

  test.each(["openvex", "cyclonedx"])("goes out and comes back in as %s", async (format) => {
    const { admin, decide, findings } = await start();
    for (const name of ["from", "to"]) await admin.upload(name, bom(WIDGET));
    await decide("from", { ...NOT_AFFECTED, comment: "Never called" });
    const { body: document } = await admin.get(`/projects/from/vex?format=${format}`);
    expect((await admin.send("/projects/from/vex", document)).entries).toEqual([]);
    await admin.send("/projects/to/vex", document);
    expect(await findings("to")).toMatchObject([{ triage: { ...NOT_AFFECTED, comment: "Never called" } }]);
    expect((await admin.send("/sbom/scan", { sbom: bom(WIDGET), vex: document })).gate.exitCode).toBe(0);
  });

  test.each([
    [{ state: "not_affected" }, 400],
    [{ state: "accepted" }, 400],
    [{ state: "accepted", until: "2020-01-01" }, 400],
    [{ state: "affected", asignee: "kim" }, 400],
    [{ state: "affected", findings: [WIDGET_CVE, GADGET_CVE] }, 404],
  ])("refuses %j, and records nothing", async (decision, status) => {
    const { admin } = await start();
    await admin.upload("shop", bom(WIDGET));
    expect((await admin.post("/projects/shop/triage", { findings: [WIDGET_CVE], ...decision })).status).toBe(status);
    expect((await admin.send("/projects/shop/vex", openVex([GADGET_CVE, WIDGET, "fixed"]))).entries).toEqual([]);
    expect((await admin.data("/projects/shop/triage")).entries).toEqual([]);
  });

  test("a deadline by severity, or KEV's own, makes a finding overdue", async () => {
    const { admin, reach, findings } = await start();
    await admin.upload("shop", bom(WIDGET));
    const overdue = async () => [
      (await findings("shop"))[0].dueAt.slice(0, 10),
      (await admin.data("/projects")).totals.overdue,
    ];
    expect(await overdue()).toEqual(["2024-07-02", 0]);
    await admin.send("/deadlines", { high: 3 });
    await reach("2024-06-06");
    expect(await overdue()).toEqual(["2024-06-05", 1]);
    await admin.send("/deadlines", { high: 30 });
    await reach("2024-06-07", world({ exploited: [WIDGET_CVE] }));
    expect(await overdue()).toEqual(["2024-03-22", 1]);
  });
});

describe("alerts", () => {
  const HOSTILE = "<!channel> *b* <https://evil.example|x>";

  async function addWebhook(lake, ...flags) {
    const received = [];
    const url = await listenForTest(
      async (request, response) => (received.push(JSON.parse(await text(request))), response.end()),
    );
    await vulnlakeJson(["webhook", "add", url, "--allow-private", "--data", lake.data, ...flags]);
    return async () => {
      for (const id of await JOBS.prepareDeliveries(lake.context, new Date().toISOString()))
        await JOBS.deliverEvents(lake.context, id);
      return received.splice(0);
    };
  }

  test("only the projects that a change touches are judged, and they share one message", async () => {
    const { lake, admin, reach, follow } = await start();
    for (const name of ["shop-a", "shop-b", HOSTILE]) await admin.upload(name, bom(GADGET));
    await admin.upload("untouched", bom(FIXED_WIDGET));
    await follow();
    const hooks = [
      await addWebhook(lake, "--projects", "shop-*"),
      await addWebhook(lake, "--style", "slack"),
      await addWebhook(lake, "--style", "teams"),
    ];
    expect(await reach("2024-06-10", world({ gadget: true }))).toEqual({ judged: 3, alerts: 1 });
    const [plain, slack, teams] = [await hooks[0](), await hooks[1](), await hooks[2]()];
    expect(plain).toMatchObject([
      {
        type: "project_finding",
        data: { id: GADGET_CVE, detail: { projects: [{ name: "shop-a" }, { name: "shop-b" }] } },
      },
    ]);
    expect(slack).toMatchObject([{ text: `${GADGET_CVE} (critical) affects 3 projects`, mrkdwn: false }]);
    expect(JSON.stringify(slack)).toContain("&lt;!channel&gt;");
    expect(JSON.stringify(slack)).not.toMatch(/<!channel|<https:\/\/evil/);
    expect(teams[0].attachments[0].content.body.map(({ inlines }) => inlines[0].text)).toContainEqual(
      expect.stringContaining(HOSTILE),
    );
    expect(await follow()).toEqual({ judged: 0, alerts: 0 });

    await admin.upload("shop-a", bom(GADGET, WIDGET), "2");
    await follow();
    expect(await hooks[0]()).toMatchObject([
      { data: { id: WIDGET_CVE, detail: { projects: [{ name: "shop-a", version: "2" }] } } },
    ]);
    expect(JSON.stringify(await admin.data("/changes"))).not.toContain("shop");
  });

  test("a follower is mailed their own projects, at once or daily, until they stop it", async () => {
    const { lake, api, admin, reach, follow } = await start();
    const smtp = await startSmtp();
    onTestFinished(smtp.stop);
    lake.context.outbound.smtp = smtp.url;
    for (const name of ["mine", "theirs"]) await admin.upload(name, bom(GADGET));
    await follow();
    await withToken(api, await addToken(lake, "viewer", ["mine"])).send("/me/follow", { address: "now@example.com" });
    await admin.send("/me/follow", { address: "daily@example.com", frequency: "daily" });
    const mailed = async (time) => (
      await JOBS.mailAlerts(lake.context, time),
      smtp.inbox.splice(0).sort((a, b) => (a.to.text < b.to.text ? -1 : 1))
    );

    await reach("2024-06-10", world({ gadget: true }));
    const [daily, atOnce] = await mailed("2024-06-10T00:01:00Z");
    expect([daily.text.includes("theirs"), atOnce.text.includes("theirs"), atOnce.subject]).toEqual([
      true,
      false,
      `Vulnlake: ${GADGET_CVE} (critical) affects mine`,
    ]);
    await admin.upload("mine", bom(GADGET, WIDGET), "2");
    await follow();
    expect((await mailed("2024-06-10T05:00:00Z")).map(({ to }) => to.text)).toEqual(["now@example.com"]);
    expect((await mailed("2024-06-11T01:00:00Z")).map(({ to }) => to.text)).toEqual(["daily@example.com"]);

    expect((await api.ask("POST", /\/notify\/stop\/\S+/.exec(atOnce.text)[0], { root: true })).status).toBe(200);
    await reach("2024-06-13", world({ gadget: true, exploited: [GADGET_CVE] }));
    expect((await mailed("2024-06-13T01:00:00Z")).map(({ to }) => to.text)).toEqual(["daily@example.com"]);
  });
});

test("a vendor's product can be followed in the feed and in the digest", async () => {
  const lake = await Lake.open();
  const of = (id, vendor, product) =>
    cve(id, { cna: { affected: [{ vendor, product, versions: [{ version: "1", status: "affected" }] }] } });
  await lake.ingest(cveFiles([of("CVE-2024-1000", "Acme", "Fire Wall"), of("CVE-2024-1001", "Other", "Thing")]));
  await lake.ingest(
    cveFiles([
      of("CVE-2024-1000", "Acme", "Fire Wall"),
      of("CVE-2024-1001", "Acme", "Fire Wall"),
      of("CVE-2024-1002", "Other", "Fire Wall"),
      of("CVE-2024-1003", "ACME", "fire wall"),
    ]),
  );
  const api = await startApi(lake);
  for (const product of ["acme:fire_wall", "Acme:Fire Wall", "cpe:2.3:a:acme:fire_wall:*"]) {
    const { changes } = await api.data(`/changes?kind=cve_added&product=${encodeURIComponent(product)}`);
    expect(changes.map(({ id }) => id)).toEqual(["CVE-2024-1000", "CVE-2024-1001", "CVE-2024-1003"]);
  }
  expect((await api.get("/changes?product=acme")).status).toBe(422);
  const reading = await lake.read((generation) =>
    takeReading({ generation, now: Date.now() }, { kind: "product", key: "acme:fire_wall" }),
  );
  expect(reading.advisories.map(({ id, since }) => [id, since])).toEqual([
    ["CVE-2024-1000", 1],
    ["CVE-2024-1001", 2],
    ["CVE-2024-1003", 2],
  ]);
});

describe("what must not make a project look clean", () => {
  const clearing = (time) => ({
    ...openVex([WIDGET_CVE, WIDGET, "not_affected"]),
    timestamp: time,
  });

  test("an upload's own VEX yields to a person, and to KEV", async () => {
    const { admin, statuses, decide, reach, gate } = await start();
    for (const name of ["doubted", "trusted"])
      await admin.send(`/projects/${name}/uploads`, { sbom: bom(WIDGET), vex: clearing("2024-06-01T00:00:00Z") });
    await decide("doubted", { state: "open" });
    expect(await statuses(WIDGET_CVE)).toEqual({ doubted: "affected", trusted: "not_affected" });
    await reach("2024-06-10", world({ exploited: [WIDGET_CVE] }));
    expect([(await statuses(WIDGET_CVE)).trusted, await gate("trusted")]).toEqual(["affected", 1]);
  });

  test("an imported statement does not undo a later decision or reopening", async () => {
    const { admin, decide, reach, findings } = await start();
    await admin.upload("shop", bom(WIDGET));
    const reasons = async (time) =>
      (await admin.send("/projects/shop/vex", clearing(time))).unapplied.map(({ reason }) => reason);
    await decide("shop", { state: "affected" });
    expect(await reasons("2020-01-01T00:00:00Z")).toEqual(["it is older than the decision of 2024-06-02"]);
    await reach("2024-06-04");
    expect(await reasons("2024-06-03T00:00:00Z")).toEqual([]);
    await reach("2024-06-10", world({ exploited: [WIDGET_CVE] }));
    expect(await reasons("2024-06-05T00:00:00Z")).toEqual(["it is older than the reopening of 2024-06-10"]);
    expect(await findings("shop")).toMatchObject([{ state: "open", triage: { reopened: "kev" } }]);
  });

  test.each(["openvex", "cyclonedx"])("a decision's end date survives %s", async (format) => {
    const { admin, decide, findings } = await start();
    for (const decision of [{ state: "accepted" }, NOT_AFFECTED]) {
      const copy = `copy-${decision.state}`;
      for (const name of ["shop", copy]) await admin.upload(name, bom(WIDGET));
      await decide("shop", { ...decision, until: "2024-07-01", comment: "behind the VPN" });
      await admin.send(`/projects/${copy}/vex`, (await admin.get(`/projects/shop/vex?format=${format}`)).body);
      const triage = { state: decision.state, until: "2024-07-01T23:59:59.999Z", comment: "behind the VPN" };
      expect(await findings(copy)).toMatchObject([{ triage }]);
    }
  });

  test("a hotfix for a kept version leaves the newest in force, and the gate covers both", async () => {
    const { admin, gate, findings, reach } = await start();
    await admin.upload("shop", bom(FIXED_WIDGET), "1");
    await admin.upload("shop", bom(WIDGET), "2");
    await admin.send("/projects/shop", { keep: ["1"] });
    await admin.upload("shop", bom(FIXED_WIDGET), "1");
    await reach("2024-06-05");
    for (const query of ["", "?at=2024-06-03"])
      expect((await admin.data(`/projects/shop${query}`)).versionsInForce).toEqual(["2", "1"]);
    await admin.send("/projects/shop", { keep: ["2"] });
    await admin.upload("shop", bom(FIXED_WIDGET), "3");
    expect(await findings("shop")).toMatchObject([{ id: "GHSA-widget", projectVersion: "2" }]);
    expect(await gate("shop")).toBe(1);
  });

  test.each([[["pkg:npm/widget"]], [[{ type: "library", name: "widget" }]], [[]]])(
    "an upload of %j resolves nothing",
    async (components) => {
      const { admin } = await start();
      await admin.upload("shop", bom(WIDGET));
      await admin.upload("shop", bom(...components));
      expect((await admin.data("/projects")).projects).toMatchObject([{ notChecked: 1, findings: { open: 1 } }]);
    },
  );

  test("later owners and deadlines leave a past answer as it was", async () => {
    const { admin, reach, findings } = await start();
    await admin.send("/projects/shop/uploads?owner=alice", { sbom: bom(WIDGET) });
    await reach("2024-06-08");
    const past = async () => [
      await admin.data("/projects?owner=alice&at=2024-06-06"),
      await findings("shop", "?at=2024-06-06"),
    ];
    const before = await past();
    await admin.send("/projects/shop", { owner: "bob" });
    await admin.send("/deadlines", { critical: 1, high: 1 });
    expect(before[0].projects).toHaveLength(1);
    expect(await past()).toEqual(before);
    expect(await findings("shop")).toMatchObject([{ overdue: true }]);
  });

  test("exposure says when its data is stale, and usage finds a version however it is written", async () => {
    const { admin, reach } = await start();
    await admin.upload(
      "shop",
      bom(FIXED_WIDGET, "pkg:pypi/flask@1.0", "pkg:golang/example.com/x@v0.1.0", "pkg:npm/bare"),
    );
    await reach("2025-01-01");
    expect((await admin.data(`/exposure/${WIDGET_CVE}`)).doubts).toMatchObject([{ kind: "stale" }]);
    for (const purl of ["pkg:pypi/flask@1.0.0", "pkg:golang/example.com/x@0.1.0", "pkg:npm/bare@1.0.0"])
      expect((await admin.data(`/usage?package=${purl}`)).projects, purl).toHaveLength(1);
    expect((await admin.get("/usage?package=flask&ecosystem=nmp")).status).toBe(400);
  });

  test("the assignee follows a finding to another version", async () => {
    const { admin, decide, findings } = await start();
    await admin.upload("shop", bom(WIDGET));
    await decide("shop", { ...NOT_AFFECTED, assignee: "bob" });
    await admin.upload("shop", bom("pkg:npm/widget@1.0.1"));
    expect(await findings("shop")).toMatchObject([{ state: "open", triage: { assignee: "bob" } }]);
  });
});
