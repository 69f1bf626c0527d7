// Records what a built Vulnlake answers about a store, as a user would see it: over HTTP, at the terminal and in SQL.
// It knows nothing of the code behind the answers, so it can record any release.
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder, serve, vulnlake } from "../support/processes.js";
import { commandsAbout, requestsAbout } from "./questions.js";

const HEADERS = /^(content-type|cache-control|location|retry-after|x-vulnlake-.*|x-ratelimit-limit)$/;

/** Replaces what differs between two runs: the machine's time, folders and ports. */
function scrubber(startedAt, data) {
  const isMachineTime = (time) => Date.parse(time) >= startedAt;
  return (text) =>
    text
      .replaceAll(data, "DATA")
      .replace(/\/[\w/.-]*\/vulnlake-\w{6}\b/g, "FOLDER")
      .replace(/127\.0\.0\.1:\d+/g, "HOST")
      .replace(/urn:uuid:[\da-f-]{36}/g, "UUID")
      .replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g, (time) => (isMachineTime(time) ? "MACHINE_TIME" : time));
}

async function recordRequests(url, subjects) {
  const answers = {};
  for (const { path, body, label = "" } of requestsAbout(subjects)) {
    const method = body === undefined ? "GET" : "POST";
    const response = await fetch(url + path, {
      method,
      body: JSON.stringify(body),
      headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
      redirect: "manual",
    });
    const headers = [...response.headers].filter(([name]) => HEADERS.test(name)).map((pair) => pair.join(": "));
    answers[`${method} ${path} ${label}`.trim()] = [response.status, ...headers, await response.text()].join("\n");
  }
  return answers;
}

async function recordCommands(run, subjects) {
  const folder = scratchFolder();
  for (const [name, sbom] of Object.entries(subjects.sboms)) writeFileSync(join(folder, name), JSON.stringify(sbom));
  const answers = {};
  for (const args of commandsAbout(subjects)) {
    const { code, stdout, stderr } = await run(args, folder);
    answers[`vulnlake ${args.join(" ")}`] = [`exit ${code}`, stdout, stderr].join("\n");
  }
  return answers;
}

/** Records each view's rows. A large view is recorded as their number and hash. */
async function recordViews(run) {
  const listing = "SELECT view_name FROM duckdb_views() WHERE NOT internal ORDER BY 1";
  const views = JSON.parse((await run(["sql", listing, "--format", "json"])).stdout);
  const answers = {};
  for (const { view_name: view } of views) {
    const { stdout, stderr } = await run(["sql", `FROM ${view} ORDER BY ALL`, "--format", "csv"]);
    const hash = createHash("sha256").update(stdout).digest("hex");
    answers[`view ${view}`] = stdout.length < 1e6 ? stdout + stderr : `${stdout.split("\n").length} lines, ${hash}`;
  }
  return answers;
}

/** Fills a new store from `mirrors`, oldest first, and returns its answers about `subjects` by question. */
export async function recordAnswers({ mirrors, subjects, now, program = undefined }) {
  const data = scratchFolder();
  const scrub = scrubber(Date.now() - 1000, data);
  const store = ["--data", data, "--now", now];
  const run = (args, cwd = undefined) => vulnlake([...args, ...store], { program, cwd });

  const answers = {};
  for (const [index, { folder, asOf }] of mirrors.entries()) {
    const { code, stdout } = await run(["ingest", "--mirror", folder, ...(asOf ? ["--as-of", asOf] : [])]);
    answers[`vulnlake ingest ${index + 1}`] = `exit ${code}\n${stdout}`;
  }
  const server = await serve([...store, "--base-url", "https://vulnlake.example"], { program, quiet: true });
  try {
    Object.assign(answers, await recordRequests(server.url, subjects));
  } finally {
    await server.stop();
  }
  Object.assign(answers, await recordViews(run), await recordCommands(run, subjects));
  return Object.fromEntries(Object.entries(answers).map(([question, answer]) => [question, scrub(answer)]));
}
