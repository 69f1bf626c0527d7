// Builds real git repositories, and serves them with git's own HTTP back end.
import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { scratchFolder } from "./processes.js";
import { once } from "node:events";
import { pipeline } from "node:stream/promises";

const IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];

export function git(folder, args, env = {}) {
  const options = { cwd: folder, env: { ...process.env, ...env }, encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" };
  return execFileSync("git", [...IDENTITY, ...args], options).trim();
}

export class Repo {
  constructor(folder = scratchFolder()) {
    this.folder = folder;
    mkdirSync(folder, { recursive: true });
    this.git("init", "-q", "-b", "main");
  }

  git(...args) {
    return git(this.folder, args);
  }

  /** Runs a command that makes a commit at noon of a day, or at a time, and returns the commit's id. */
  at(when, ...args) {
    const date = when.length === 10 ? `${when}T12:00:00Z` : when;
    git(this.folder, args, { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date });
    return this.git("rev-parse", "HEAD");
  }

  /** Commits files by path. An object is written as JSON, and null deletes the file. */
  commit(when, files) {
    for (const [name, content] of Object.entries(files)) {
      const path = join(this.folder, name);
      mkdirSync(dirname(path), { recursive: true });
      if (content === null) rmSync(path);
      else
        writeFileSync(
          path,
          typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
        );
    }
    this.git("add", "-A");
    return this.at(when, "commit", "-q", "--allow-empty", "-m", when);
  }
}

/** Makes a repository of many commits at once. Each has a `time` in milliseconds, and `files` as for `commit`. */
export async function importCommits(commits) {
  const repo = new Repo();
  const importer = spawn("git", ["fast-import", "--quiet"], { cwd: repo.folder, stdio: ["pipe", "ignore", "inherit"] });
  const data = (text) => `data ${Buffer.byteLength(text)}\n${text}\n`;
  function* commands() {
    for (const { time, files } of commits) {
      const changes = Object.entries(files).map(
        ([path, content]) =>
          `M 100644 inline ${path}\n${data(typeof content === "string" ? content : JSON.stringify(content))}`,
      );
      yield `commit refs/heads/main\ncommitter Test <test@example.com> ${time / 1000} +0000\n${data("Update")}${changes.join("")}`;
    }
  }
  await Promise.all([pipeline(commands(), importer.stdin), once(importer, "close")]);
  return repo;
}

/** Answers an HTTP request for one of the repositories under `root`. */
export async function answerAsGitServer(root, request, response) {
  const { pathname, search } = new URL(request.url, "http://localhost");
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROTOCOL: request.headers["git-protocol"],
    REQUEST_METHOD: request.method,
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
  };
  const backEnd = spawn("git", ["http-backend"], { env });
  request.pipe(backEnd.stdin).on("error", () => undefined);
  const output = await buffer(backEnd.stdout);
  const end = output.indexOf("\r\n\r\n");
  const lines = output.toString("utf8", 0, end).split("\r\n");
  const { Status: status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
  response.writeHead(parseInt(status), headers).end(output.subarray(end + 4));
}
