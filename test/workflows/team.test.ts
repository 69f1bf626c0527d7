// The story of one team, with real Temporal, S3, SMTP, an OpenID provider, cdxgen and Chromium.
import { Client, Connection } from "@temporalio/client";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { expect, inject, onTestFinished, test } from "vitest";
import { freePort } from "../../cli/server/ports.js";
import { DAY, iso } from "../../domain/common/time.js";
import { clientOf } from "../support/api.js";
import { expectAccessible, HAS_CHROMIUM, openPage, startBrowser } from "../support/browser.js";
import { mirrorOf } from "../support/lake.js";
import { startSmtp } from "../support/mail.js";
import { HAS_MINIO, startMinio } from "../support/minio.js";
import { CLIENT, startOpenId } from "../support/openid.js";
import { bom } from "../support/packages.js";
import { launch, scratchFolder, serve, startTemporal, until, vulnlake, vulnlakeJson } from "../support/processes.js";
import { FIXED_WIDGET, GADGET, GADGET_CVE, WIDGET, WIDGET_CVE, withToken, world } from "../support/projects.js";
import { listenForTest } from "../support/upstream.js";

const SERVICES = Array.from({ length: 20 }, (_, index) => `service-${String(index).padStart(2, "0")}`);
const AFFECTED = ["service-00", "service-07", "service-14"];
const MARKUP = '<img src=x onerror="alert(1)">';

const sbomOf = (name) => bom(AFFECTED.includes(name) ? GADGET : FIXED_WIDGET, `pkg:npm/${name}-lib@1.0.0`);

function writeJson(name, value, folder = scratchFolder()) {
  writeFileSync(join(folder, name), JSON.stringify(value));
  return join(folder, name);
}

/** Has cdxgen list a project that uses the gadget, and upload that as it would to Dependency-Track. */
function uploadWithCdxgen(url, token, name) {
  const folder = scratchFolder();
  const manifest = { name, version: "1.0.0", dependencies: { gadget: "1.0.0" } };
  writeJson("package.json", manifest, folder);
  writeJson(
    "package-lock.json",
    { name, lockfileVersion: 3, packages: { "": manifest, "node_modules/gadget": { version: "1.0.0" } } },
    folder,
  );
  const upload = [
    "--server-url",
    url,
    "--api-key",
    token,
    "--project-name",
    name,
    "--project-version",
    "1",
    "--fail-on-error",
  ];
  const env = { PATH: process.env.PATH, HOME: folder, CDXGEN_ALLOWED_HOSTS: "127.0.0.1", FETCH_LICENSE: "false" };
  return promisify(execFile)(
    process.execPath,
    [inject("cdxgen"), "-t", "js", "--no-install-deps", "--no-babel", ...upload, folder],
    { cwd: folder, env },
  );
}

test.skipIf(!HAS_MINIO || !HAS_CHROMIUM)(
  "a team learns of a flaw, deals with it, and loses nothing",
  { timeout: 600_000 },
  async () => {
    const [temporal, minio, smtp, browser, port] = await Promise.all([
      startTemporal(),
      startMinio(),
      startSmtp(),
      startBrowser(),
      freePort(),
    ]);
    const running = [];
    onTestFinished(async () => {
      await Promise.all(running.map((process) => process.stop("SIGKILL")));
      await Promise.all([temporal.stop(), minio.stop(), smtp.stop(), browser.close()]);
    });
    const url = `http://127.0.0.1:${port}`;
    const issuer = await startOpenId(`${url}/sign-in/callback`, { kim: ["security"], visitor: ["sales"] });
    const newStore = () => [
      "--data",
      scratchFolder(),
      "--bucket",
      minio.newBucket(),
      "--s3-endpoint",
      minio.endpoint,
      "--temporal",
      temporal.address,
      "--smtp",
      smtp.url,
    ];
    let store = newStore();
    const run = (...args) => vulnlakeJson([...args, ...store]);
    const ingest = async (files, ...flags) => run("ingest", "--mirror", await mirrorOf(files), ...flags);
    const signIn = [
      "--oidc-issuer",
      issuer,
      "--oidc-client-id",
      CLIENT.client_id,
      "--oidc-client-secret",
      CLIENT.client_secret,
      "--oidc-roles",
      "security=triager",
    ];
    const startServer = async (...flags) =>
      running.push(await serve([...store, "--port", String(port), "--require-auth", ...signIn, ...flags]));
    const startWorker = async () => {
      running.push(launch(["worker", ...store]));
      await running.at(-1).prints(/task queue/);
    };
    const killAll = () => Promise.all(running.splice(0).map((process) => process.stop("SIGKILL")));

    // Ten days ago, CI uploaded twenty services: by the command, by cdxgen and by the API.
    const [then, lastWeek] = [iso(Date.now() - 10 * DAY), iso(Date.now() - 7 * DAY).slice(0, 10)];
    await ingest(world(), "--as-of", then);
    const { token } = await run("token", "add", "ci", "--role", "uploader", "--projects", "service-*");
    await startServer("--now", iso(Date.now() - 9 * DAY));
    const ci = withToken(clientOf(url), token);
    const gate = (name) =>
      vulnlake(["scan", writeJson("bom.json", sbomOf(name)), "--server", url, "--project", name], {
        env: { VULNLAKE_TOKEN: token },
      });
    expect(await gate(AFFECTED[0])).toMatchObject({ code: 0 });
    await uploadWithCdxgen(url, token, AFFECTED[1]);
    for (const name of SERVICES.filter((one) => !AFFECTED.slice(0, 2).includes(one)))
      await ci.upload(name, sbomOf(name));
    await killAll();
    await Promise.all([startServer(), startWorker()]);
    const pastAnswers = () =>
      Promise.all(
        [`/exposure/${GADGET_CVE}`, `/exposure/${WIDGET_CVE}`, "/projects", "/usage?package=gadget&"].map((path) =>
          ci.data(`${path}${path.endsWith("&") ? "" : "?"}at=${lastWeek}`),
        ),
      );
    const past = await pastAnswers();
    expect(past.map(({ summary, total }) => summary ?? total)).toEqual([
      { affected: 0, unknown: 20, not_affected: 0 },
      { affected: 0, unknown: 0, not_affected: 20 },
      20,
      3,
    ]);

    // A person signs in at the provider, and follows the projects. One without a role gets no further.
    const press = (page, name) =>
      Promise.all([page.waitForEvent("load"), page.getByRole("button", { name, exact: true }).click()]);
    const signedIn = async (name) => {
      const page = await openPage(browser, url, {}, { origins: [issuer], statuses: [401, 403] });
      await page.goto("/account");
      await page.getByRole("link", { name: /organisation/ }).click();
      await page.getByLabel("Name").fill(name);
      await press(page, "Continue");
      return page;
    };
    expect(await (await signedIn("visitor")).locator("main").innerText()).toContain("None of your groups has a role");
    const page = await signedIn("kim");
    await press(page, "Follow");
    await expectAccessible(page);

    // An advisory arrives, and then a KEV entry. Each makes one message, which names the affected projects.
    const messages = [];
    const chat = await listenForTest(async (request, response) => (messages.push(await text(request)), response.end()));
    await run("webhook", "add", chat, "--allow-private", "--style", "slack");
    await ingest(world({ gadget: true }));
    await until("the alert", () => messages.length > 0);
    await ingest(world({ gadget: true, exploited: [GADGET_CVE] }));
    await until("the second alert", () => messages.length > 1);
    expect(messages.map((message) => [JSON.parse(message).text, message.match(/service-\d+/g)])).toEqual([
      [`${GADGET_CVE} (critical) affects 3 projects`, AFFECTED],
      [`${GADGET_CVE} (critical) is now known to be exploited, and affects 3 projects`, AFFECTED],
    ]);
    await until("the mail", () => smtp.inbox.some((mail) => mail.text.includes("known to be exploited")), 150);
    expect(smtp.inbox[0].recipients).toEqual(["kim@example.com"]);
    expect(await gate(AFFECTED[0])).toMatchObject({ code: 1 });

    // The person goes from the CVE's page to one project, and triages it.
    await page.goto(`/cve/${GADGET_CVE}`);
    expect(await page.locator("main").innerText()).toContain("3 affected");
    await page.getByRole("link", { name: AFFECTED[0] }).click();
    await page.getByRole("checkbox").check();
    await page.getByLabel("Decision").first().selectOption("not_affected");
    await page.getByLabel("Why, if not affected").selectOption("vulnerable_code_not_in_execute_path");
    await page.getByLabel("Comment").fill(MARKUP);
    await press(page, "Record");
    expect(await page.locator("main").innerText()).toContain(MARKUP);
    for (const width of [1200, 360]) {
      await page.setViewportSize({ width, height: 800 });
      for (const path of [
        "/projects",
        `/projects/${AFFECTED[0]}`,
        `/exposure/${GADGET_CVE}`,
        "/usage?package=gadget",
        "/sign-in",
      ]) {
        expect((await page.goto(path)).status()).toBe(200);
        await expectAccessible(page);
      }
    }

    // The gate and the exported VEX follow, and last week's answers are unchanged.
    const expectOutcome = async () => {
      expect([(await gate(AFFECTED[0])).code, (await gate(AFFECTED[2])).code]).toEqual([0, 1]);
      const { body: vex } = await ci.get(`/projects/${AFFECTED[0]}/vex`);
      expect(vex.statements).toMatchObject([
        { status: "not_affected", justification: "vulnerable_code_not_in_execute_path" },
      ]);
      expect((await ci.data(`/projects/${AFFECTED[0]}/triage`)).entries).toMatchObject([
        { by: "kim@example.com", comment: MARKUP },
      ]);
      expect((await ci.data(`/exposure/${GADGET_CVE}`)).summary).toEqual({ affected: 2, unknown: 0, not_affected: 18 });
      // The basis and the coverage are those of the ecosystems that the flaw is known in today.
      const verdicts = (answers) => answers.map((answer) => ({ ...answer, basis: undefined, coverage: undefined }));
      expect(verdicts(await pastAnswers())).toEqual(verdicts(past));
    };
    await expectOutcome();

    // Neither a token nor a project's name is in Temporal's history, and no token is in a log.
    const connection = await Connection.connect({ address: temporal.address });
    const { workflow } = new Client({ connection });
    const types = new Set();
    for await (const { type, workflowId, runId } of workflow.list()) {
      types.add(type);
      const history = JSON.stringify(await workflow.getHandle(workflowId, runId).fetchHistory());
      const payloads = [...history.matchAll(/"data":"([^"]*)"/g)].map(([, data]) => atob(data));
      expect(payloads.join()).not.toMatch(/vlk_|service-\d|kim@/);
    }
    await connection.close();
    expect([...types]).toEqual(expect.arrayContaining(["projects", "followProjects"]));
    expect(JSON.stringify(running.map(({ output }) => output))).not.toContain(token);

    // Everything is killed, backed up, and restored into another bucket.
    await killAll();
    const backUp = scratchFolder();
    await run("backup", backUp);
    store = newStore();
    await run("restore", backUp);
    expect(await run("verify")).toMatchObject({ sound: true });
    await Promise.all([startServer(), startWorker()]);
    await expectOutcome();
    await page.goto("/account");
    expect(await page.locator("main").innerText()).toContain("Stop the mail");
    await ci.upload(SERVICES[1], bom(WIDGET), "2");
    await until("the alert about the upload", () => messages.length > 2, 150);
    expect(messages.slice(2).map((message) => JSON.parse(message).text)).toEqual([
      `${WIDGET_CVE} (high) affects ${SERVICES[1]}`,
    ]);
  },
);
