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
import { temporalProgram } from "./program.js";

export interface DevServer {
  address: string;
  ui: string | null;
}

interface Announcement extends DevServer {
  port: number;
  /** Of the command that started it. */
  pid: number;
}

const announcementOf = ({ data }: Settings): string => join(data, "temporal.json");

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** The server that `vulnlake up` is running for this data directory, if any. */
export async function runningServer(settings: Settings): Promise<Announcement | null> {
  try {
    const announced = JSON.parse(await readFile(announcementOf(settings), "utf8")) as Announcement;
    return isAlive(announced.pid) && (await isListening(announced.port)) ? announced : null;
  } catch {
    return null;
  }
}

/** A server with a UI and a database in the data directory, which other commands find and use. */
export async function startLastingServer(settings: Settings, lifetime: Lifetime): Promise<DevServer> {
  const running = await runningServer(settings);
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
  const announcement: Announcement = { address, ui: `http://${LOOPBACK}:${uiPort}`, port, pid: process.pid };
  await writeFile(announcementOf(settings), JSON.stringify(announcement));
  lifetime.defer(() => rm(announcementOf(settings), { force: true }));
  return announcement;
}

/** A server for one command. It keeps nothing, so no stored Schedule can fire on it. */
export async function startPassingServer(settings: Settings, lifetime: Lifetime): Promise<DevServer> {
  return { address: await launch(settings, lifetime, await freePort(), ["--headless"]), ui: null };
}

async function launch(settings: Settings, lifetime: Lifetime, port: number, extra: string[]): Promise<string> {
  const args = [
    ...["server", "start-dev", "--ip", LOOPBACK, "--port", String(port), "--log-level", "error", ...extra],
    ...[
      "--namespace",
      settings["temporal-namespace"],
      "--dynamic-config-value",
      "frontend.enableServerVersionCheck=false",
    ],
  ];
  const guard = join(PACKAGE_ROOT, "dist", "cli", "temporal", "guard.js");
  // In its own process group, so that Ctrl-C reaches it only after the worker has stopped.
  const child = spawn(process.execPath, [guard, await temporalProgram(), ...args], {
    detached: true,
    stdio: ["pipe", "ignore", "pipe"],
  });
  let output = "";
  child.stderr.on("data", (chunk: Buffer) => (output = (output + chunk.toString()).slice(-1000)));
  const exited = once(child, "close");
  lifetime.defer(() => (child.stdin.destroy(), exited));

  for (const deadline = Date.now() + MINUTE; !(await isListening(port));) {
    await sleep(50);
    if (child.exitCode !== null || Date.now() > deadline)
      throw new Refusal(`Temporal's server did not start: ${output.trim() || "no output"}`);
  }
  void exited.then(() => {
    if (lifetime.ending) return;
    note(`vulnlake: Temporal's server stopped. ${output.trim()}`);
    // The API goes on answering without it, but a command that waits for a workflow would wait for ever.
    if (extra.includes("--headless")) void lifetime.end(1);
  });
  return `${LOOPBACK}:${port}`;
}
