import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, Refusal } from "../../domain/common/errors.js";
import { MINUTE } from "../../domain/common/time.js";
import type { Lifetime } from "../process/lifetime.js";
import { PACKAGE_ROOT } from "../process/package.js";
import { freePort, isListening, LOOPBACK } from "../server/ports.js";
import type { Settings } from "../settings/settings.js";
import { note } from "../terminal/terminal.js";
import { findOrInstallTemporal } from "./program.js";

export interface DevServer {
  address: string;
  ui: string | null;
}

/** What `vulnlake up` writes into the data directory, so that other commands find its server. */
interface Announcement extends DevServer {
  port: number;
  /** The process id of the command that started the server. */
  pid: number;
  /** The address of its site. Release 0.1.0 leaves it out. */
  site?: string;
}

const announcementPath = ({ data }: Settings): string => join(data, "temporal.json");

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** Returns the server that `vulnlake up` is running for this data directory, if any. */
export async function findRunningServer(settings: Settings): Promise<Announcement | null> {
  try {
    const announced = JSON.parse(await readFile(announcementPath(settings), "utf8")) as Announcement;
    return isAlive(announced.pid) && (await isListening(announced.port)) ? announced : null;
  } catch {
    return null;
  }
}

/** Returns the settings with the address of the site that `vulnlake up` serves, unless they give one themselves. */
export async function withRunningSite(settings: Settings): Promise<Settings> {
  return { ...settings, "base-url": settings["base-url"] ?? (await findRunningServer(settings))?.site ?? null };
}

/** Starts a server with a UI, and with a database in the data directory. Other commands find it and use it. */
export async function startPersistentServer(settings: Settings, site: string, lifetime: Lifetime): Promise<DevServer> {
  const running = await findRunningServer(settings);
  if (running)
    throw new Refusal(
      `Vulnlake is already running on ${settings.data} (process ${running.pid}). Stop it, or choose another --data.`,
    );
  const port = await freePort(settings["temporal-port"], "--temporal-port", 7233);
  const uiPort = await freePort(settings["temporal-ui-port"], "--temporal-ui-port", 8233);
  await mkdir(settings.data, { recursive: true });
  const address = await launch(settings, lifetime, port, [
    "--ui-port",
    String(uiPort),
    "--db-filename",
    join(settings.data, "temporal.db"),
  ]);
  const announcement: Announcement = { address, ui: `http://${LOOPBACK}:${uiPort}`, port, pid: process.pid, site };
  await writeFile(announcementPath(settings), JSON.stringify(announcement));
  lifetime.defer(() => rm(announcementPath(settings), { force: true }));
  return announcement;
}

/** Starts a server for one command. It stores nothing, so no Schedule from an earlier run can fire on it. */
export async function startTemporaryServer(settings: Settings, lifetime: Lifetime): Promise<DevServer> {
  const port = await freePort();
  return { address: await launch(settings, lifetime, port, ["--headless"]), ui: null };
}

/** Returns a sentence on what to do if the server's output blames its database, and otherwise nothing. */
function adviceOn(output: string, { data }: Settings): string {
  if (!/sqlite|database|sql logic/i.test(output)) return "";
  const path = join(data, "temporal.db");
  return ` Its database ${path} seems damaged. Delete it: it holds only the record of past runs, and the Schedules are made again.`;
}

/** Starts Temporal's development server through `guard.ts`, and returns its address once it listens. */
async function launch(settings: Settings, lifetime: Lifetime, port: number, extra: string[]): Promise<string> {
  const args = [
    ...["server", "start-dev", "--ip", LOOPBACK, "--port", String(port), "--log-level", "error", ...extra],
    ...["--namespace", settings["temporal-namespace"]],
    ...["--dynamic-config-value", "frontend.enableServerVersionCheck=false"],
  ];
  const guard = join(PACKAGE_ROOT, "dist", "cli", "temporal", "guard.js");
  // It gets a process group of its own, so that Ctrl-C does not stop it before the worker has stopped.
  const child = spawn(process.execPath, [guard, await findOrInstallTemporal(), ...args], {
    detached: true,
    stdio: ["pipe", "ignore", "pipe"],
  });
  let output = "";
  child.stderr.on("data", (chunk: Buffer) => (output = (output + chunk.toString()).slice(-1000)));
  const exited = once(child, "close");
  lifetime.defer(() => {
    child.stdin.destroy();
    return exited;
  });

  const deadline = Date.now() + MINUTE;
  while (!(await isListening(port))) {
    await sleep(50);
    if (child.exitCode !== null || Date.now() > deadline)
      throw new Refusal(
        `Temporal's server did not start: ${output.trim() || "no output"}${adviceOn(output, settings)}`,
      );
  }
  void exited.then(() => {
    if (lifetime.ending) return;
    note(`vulnlake: Temporal's server stopped. ${output.trim()}`);
    // The API goes on answering without it, but a command that waits for a workflow would wait for ever.
    if (extra.includes("--headless")) void lifetime.end(1);
  });
  return `${LOOPBACK}:${port}`;
}
