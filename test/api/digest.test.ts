// The states of a subscription and what a digest says, against a real SMTP server.
import { describe, expect, onTestFinished, test } from "vitest";
import { JOBS } from "../../activities/jobs.js";
import { DAY, HOUR, iso } from "../../domain/common/time.js";
import { deleteExpired } from "../../features/notifications/digest/subscriptions.js";
import { trackerList } from "../../sources/sample/mirror-files.js";
import { startApi } from "../support/api.js";
import { bucketText } from "../support/contents.js";
import { advisory, cve, cveFiles, epssDay, ids, kev, kevFiles, osvFiles, rejected } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { linkIn, startSmtp, subscribed, tokenIn } from "../support/mail.js";

const [A, B, C, D, E, F] = ids(6);
const ADDRESS = "reader@example.com";
const following = (...keys) => keys.map((key) => ({ kind: "cve", key }));
const BEFORE = {
  ...cveFiles(ids(6).map((id) => cve(id, { score: 5.3 }))),
  ...kevFiles([kev("CVE-2020-1000")]),
  ...epssDay("2024-06-01", [
    [C, 0.01, 0.5],
    [F, 0.01, 0.5],
  ]),
  ...osvFiles([advisory("GHSA-old")]),
  ...trackerList([[1, `widget: ${E}`, "open", "2024-05-01"]]),
};
const rescored = (score) => cveFiles(ids(6).map((id) => cve(id, { score })));

async function open(files = BEFORE) {
  const lake = await Lake.open();
  const smtp = await startSmtp();
  const clock = { now: Date.parse("2024-06-03T13:00:00Z") };
  onTestFinished(smtp.stop);
  lake.context.outbound.smtp = smtp.url;
  await lake.ingest(files);
  const jobs = { sendWelcome: (id, baseUrl) => JOBS.sendWelcome(lake.context, id, baseUrl) };
  const another = () => startApi(lake, { sendsMail: true, jobs, now: () => clock.now });
  const digest = async () => {
    const run = await JOBS.prepareDigest(lake.context, iso(clock.now), "https://vulnlake.example");
    return { follows: run.follows, ...(await JOBS.sendDigests(lake.context, run, run.shards)) };
  };
  const api = await another();
  const subscribe = (email = ADDRESS, follows = following(A)) => api.post("/notify/subscribe", { email, follows });
  return { lake, smtp, clock, api, another, digest, subscribe };
}

describe("a subscription", () => {
  test("goes through every state", async () => {
    const { api, smtp, subscribe } = await open();
    await subscribe(" Reader@Example.com ", following("cve-2024-1000", A));
    const confirm = `/notify/confirm/${tokenIn(smtp.inbox[0], "confirm")}`;
    const { linkToken, ...confirmed } = (await api.post(confirm)).body.data;
    expect(confirmed).toEqual({
      email: "r***@example.com",
      status: "subscribed",
      follows: following(A),
      lastDigestAt: null,
    });
    expect((await api.post(confirm)).status).toBe(404);
    const act = async (action, body = undefined) => {
      const { status, body: answer } = await api.post(`/notify/${action}/${linkToken}`, body);
      return answer.data?.status ?? status;
    };
    expect([
      await act("confirm"),
      await act("resubscribe"),
      await act("unsubscribe"),
      await act("unsubscribe"),
      await act("resubscribe"),
    ]).toEqual([404, 409, "unsubscribed", "unsubscribed", "subscribed"]);
    await act("follows", { follows: [{ kind: "package", key: "widget", ecosystem: "NPM" }] });
    expect((await api.data(`/notify/subscription/${linkToken}`)).follows).toEqual([
      { kind: "package", key: "widget", ecosystem: "npm" },
    ]);
    expect([await act("delete"), await act("delete")]).toEqual([200, 404]);
  });

  test("answers the same for a new, pending, subscribed and rate-limited address", async () => {
    const { api, smtp, clock, subscribe } = await open();
    const answers = [];
    const ask = async (after) => {
      clock.now += after;
      const { status, body, headers } = await subscribe();
      answers.push(JSON.stringify([status, body.data, Object.keys(headers)]));
      return smtp.inbox.length;
    };
    expect([await ask(0), await ask(HOUR - 1), await ask(1)]).toEqual([1, 1, 2]);
    expect((await api.post(`/notify/confirm/${tokenIn(smtp.inbox[0], "confirm")}`)).status).toBe(404);
    await api.post(`/notify/confirm/${tokenIn(smtp.inbox[1], "confirm")}`);
    expect([await ask(HOUR), await ask(HOUR), await ask(DAY)]).toEqual([3, 3, 4]);
    expect(linkIn(smtp.inbox[2], "manage")).toMatch(/^https:\/\/vulnlake.example\//);
    expect(new Set(answers).size).toBe(1);
  });

  test("one client may subscribe ten times a day", async () => {
    const { subscribe } = await open();
    for (let count = 0; count < 10; count++) expect((await subscribe()).status).toBe(200);
    expect(await subscribe()).toMatchObject({ status: 429, headers: { "retry-after": expect.any(String) } });
  });

  test("expires unconfirmed after 48 hours, and is forgotten 30 days after it stopped", async () => {
    const { lake, api, smtp, clock, subscribe } = await open();
    const token = await subscribed(api, smtp, ADDRESS, following(A));
    await api.post(`/notify/unsubscribe/${token}`);
    await subscribe("late@example.com");
    clock.now += 48 * HOUR;
    expect((await api.post(`/notify/confirm/${tokenIn(smtp.inbox[0], "confirm")}`)).status).toBe(404);
    expect(await bucketText(lake.store.bucket)).toContain(ADDRESS);
    clock.now += 28 * DAY;
    expect((await api.post(`/notify/resubscribe/${token}`)).status).toBe(404);
    await deleteExpired(lake.store.bucket, clock.now);
    expect(await bucketText(lake.store.bucket)).not.toContain("@example.com");
  });

  test("refuses what is no address or follow, and mails nobody", async () => {
    const { smtp, subscribe } = await open();
    for (const [email, follows] of [
      [`${ADDRESS}\r\nBcc: other@example.com`, following(A)],
      [`${ADDRESS}\n`, following(A)],
      [`${ADDRESS}, other@example.com`, following(A)],
      [ADDRESS, [{ kind: "package", key: "widget\nSubject: x" }]],
      [ADDRESS, [{ kind: "package", key: "widget", ecosystem: "nowhere" }]],
      [ADDRESS, following("widget")],
      [ADDRESS, following(...ids(26))],
      [ADDRESS, []],
    ])
      expect((await subscribe(email, follows)).status, JSON.stringify([email, follows[0]])).toBe(400);
    expect(smtp.inbox).toEqual([]);
  });

  test("is undone when its mail cannot go out, and refused with no mail server", async () => {
    const { lake, smtp, subscribe } = await open();
    smtp.state.down = true;
    expect((await subscribe()).status).toBe(502);
    expect(await bucketText(lake.store.bucket)).not.toContain(ADDRESS);
    smtp.state.down = false;
    expect([(await subscribe()).status, smtp.inbox.length]).toEqual([200, 1]);
    expect(
      (await (await startApi(lake)).post("/notify/subscribe", { email: ADDRESS, follows: following(A) })).status,
    ).toBe(503);
  });

  test("has one state after two servers raced on its token", async () => {
    const { api, another, smtp, subscribe } = await open();
    const servers = [api, await another()];
    await subscribe();
    const confirmed = await Promise.all(
      servers.map((server) => server.post(`/notify/confirm/${tokenIn(smtp.inbox[0], "confirm")}`)),
    );
    expect(confirmed.map(({ status }) => status).sort()).toEqual([200, 404]);
    const token = confirmed.find(({ status }) => status === 200).body.data.linkToken;
    await Promise.all([
      servers[0].post(`/notify/unsubscribe/${token}`),
      servers[1].post(`/notify/follows/${token}`, { follows: following(B) }),
    ]);
    for (const server of servers)
      expect(await server.data(`/notify/subscription/${token}`)).toMatchObject({
        status: "unsubscribed",
        follows: following(B),
      });
  });

  test("is not changed by opening a link, and the bucket holds no token", async () => {
    const { lake, api, smtp, subscribe } = await open();
    const token = await subscribed(api, smtp, ADDRESS, following(A));
    await subscribe("other@example.com");
    const pending = tokenIn(smtp.inbox[0], "confirm");
    const stored = await bucketText(lake.store.bucket);
    const statuses = [];
    for (const path of [
      `/digest/confirm/${pending}`,
      `/digest/manage/${token}`,
      `/digest/unsubscribe/${token}`,
      `/api/v1/notify/unsubscribe/${token}`,
      `/api/v1/notify/confirm/${pending}`,
      `/api/v1/notify/delete/${token}`,
    ])
      statuses.push((await api.get(path, { root: true })).status);
    expect(statuses).toEqual([200, 200, 200, 200, 405, 405]);
    expect(await bucketText(lake.store.bucket)).toBe(stored);
    for (const secret of [token, pending]) expect(stored + JSON.stringify(api.logs)).not.toContain(secret);
  });
});

describe("a digest", () => {
  test("tells each kind of change once, as text and HTML, with one-click unsubscribe", async () => {
    const { lake, api, smtp, digest } = await open();
    await subscribed(api, smtp, ADDRESS, [...following(...ids(6)), { kind: "package", key: "widget" }]);
    await subscribed(api, smtp, "quiet@example.com", following(F));
    await lake.ingest({
      ...cveFiles([cve(A, { score: 9.8 }), rejected(B), ...[C, D, E, F].map((id) => cve(id, { score: 5.3 }))]),
      ...kevFiles([kev("CVE-2020-1000"), kev(A)]),
      ...epssDay("2024-06-02", [
        [C, 0.11, 0.9],
        [F, 0.1, 0.9],
      ]),
      ...osvFiles([
        advisory("GHSA-old", { summary: "Reworded" }),
        advisory("GHSA-new", { aliases: [D], summary: "<b>Bold</b>" }),
      ]),
      ...trackerList([
        [1, `widget: ${E}`, "closed", "2024-05-01"],
        [2, `widget: ${C}`, "open", "2024-06-02"],
      ]),
    });
    expect(await digest()).toEqual({ follows: 7, sent: 1, quiet: 1, refused: 0 });
    const [{ text, html, headerLines }] = smtp.inbox;
    expect(text.match(/^- .*/gm)).toEqual([
      "- Added to KEV: it is being exploited.",
      "- Rescored from 5.3 to 9.8.",
      "- The record went from PUBLISHED to REJECTED.",
      "- Rescored from 5.3 to no score.",
      "- EPSS rose from 1.0% to 11.0%.",
      "- Nixpkgs issue #2 was opened.",
      "- A fix is now stated: 2.0.0.",
      "- Nixpkgs issue #1 was closed.",
      "- New advisory GHSA-new (unknown): <b>Bold</b>",
    ]);
    expect(html).toContain("&lt;b>Bold");
    expect(await digest()).toMatchObject({ sent: 0, quiet: 2 });

    const header = (name) => headerLines.find(({ key }) => key === name).line;
    expect(header("list-unsubscribe-post")).toBe("List-Unsubscribe-Post: List-Unsubscribe=One-Click");
    const oneClick = await api.post(
      /\/api\/v1(\S+)>/.exec(header("list-unsubscribe"))[1],
      "List-Unsubscribe=One-Click",
    );
    expect(oneClick.body.data).toMatchObject({ status: "unsubscribed", lastDigestAt: "2024-06-03T13:00:00.000Z" });
    await lake.ingest(rescored(5.3));
    expect(await digest()).toMatchObject({ sent: 0, quiet: 1 });
  });

  test("names what could not be checked", async () => {
    const { lake, api, smtp, digest } = await open(rescored(5.3));
    await subscribed(api, smtp, ADDRESS, [...following(A), { kind: "package", key: "widget" }]);
    await lake.ingest(rescored(9.8));
    await digest();
    expect(smtp.inbox[0].text).toMatch(
      /Not checked, or not fully\n- CVE-2024-1000: kev .*could not be read.\n- widget: /,
    );
  });

  test("advances no reading while SMTP is down, and one refused address holds up no other", async () => {
    const { lake, api, smtp, digest } = await open();
    for (const name of ["gone", "reader"]) await subscribed(api, smtp, `${name}@example.com`, following(A));
    await lake.ingest(rescored(9.8));
    smtp.state.down = true;
    await expect(digest()).rejects.toThrow(/mail server did not take/);
    Object.assign(smtp.state, { down: false, refused: ["gone@example.com"] });
    expect(await digest()).toMatchObject({ sent: 1, refused: 1 });
    smtp.state.refused = [];
    expect(await digest()).toMatchObject({ sent: 1, quiet: 1 });
    expect(smtp.inbox.map(({ recipients, text }) => [recipients, text.includes("from 5.3 to 9.8")])).toEqual([
      [[ADDRESS], true],
      [["gone@example.com"], true],
    ]);
  });
});
