// Runs the built command, and the servers that it needs, as real processes on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort, isListening } from "../../cli/server/ports.js";
import { findOrInstallTemporal } from "../../cli/temporal/program.js";

const DIST = join(import.meta.dirname, "../../dist/cli");

export function scratchFolder() {
  return mkdtempSync(join(process.env.TEST_SCRATCH ?? tmpdir(), "vulnlake-"));
}

export async function until(what, check, seconds = 90) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(50)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`Timed out waiting for ${what}`);
}

/** Offline unless a test says otherwise, and deaf to the developer's own settings. */
export function launch(
  args,
  { env = {}, input = undefined, quiet = false, cwd = undefined, program = join(DIST, "main.js") } = {},
) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("VULNLAKE_"));
  const child = spawn(process.execPath, [program, ...args], {
    cwd,
    env: { ...Object.fromEntries(inherited), VULNLAKE_OFFLINE: "1", ...env },
    stdio: ["pipe", "pipe", quiet ? "ignore" : "pipe"],
  });
  child.stdin.end(input);
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) child[stream]?.on("data", (chunk) => (output[stream] += chunk));
  const ended = once(child, "close").then(([code, signal]) => ({ code, signal, ...output }));
  return {
    pid: child.pid,
    output,
    ended,
    stop: (signal = "SIGTERM") => (child.kill(signal), ended),
    prints: (pattern) =>
      until(String(pattern), () => {
        const match = pattern.exec(output.stdout);
        if (!match && child.exitCode !== null) throw new Error(`It ended early:\n${output.stdout}${output.stderr}`);
        return match;
      }),
  };
}

export const vulnlake = (args, options = {}) => launch(args, options).ended;

/** The JSON answer of a command that has to succeed. */
export async function vulnlakeJson(args, options = {}) {
  const { code, stdout, stderr } = await vulnlake([...args, "--format", "json"], options);
  if (code !== 0) throw new Error(`vulnlake ${args.join(" ")} exited with ${code}:\n${stderr}`);
  return JSON.parse(stdout);
}

export async function serve(args, options = {}) {
  const server = launch(["serve", "--port", "0", ...args], options);
  return { ...server, url: (await server.prints(/(http:\S+)\/api\/v1/))[1] };
}

/** Under the product's own guard, so that a killed test run leaves no server behind. */
export async function guarded(program, args, port, env = {}) {
  const child = spawn(process.execPath, [join(DIST, "temporal/guard.js"), program, ...args], {
    env: { ...process.env, ...env },
    stdio: ["pipe", "ignore", "ignore"],
  });
  const closed = once(child, "close");
  await until(program, () => isListening(port));
  return () => (child.stdin.destroy(), closed);
}

/** File-backed, like the one that `vulnlake up` starts. */
export async function startTemporal() {
  const port = await freePort();
  const args = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", String(port)];
  args.push("--db-filename", join(scratchFolder(), "temporal.db"));
  args.push("--dynamic-config-value", "frontend.enableServerVersionCheck=false");
  args.push("--namespace", "default", "--namespace", "second");
  let stop;
  const start = async () => void (stop = await guarded(await findOrInstallTemporal(), args, port));
  await start();
  return { address: `127.0.0.1:${port}`, start, stop: () => stop() };
}

export async function startWorker(args, options = {}) {
  const worker = launch(["worker", "--no-schedules", ...args], options);
  return { ...worker, queue: (await worker.prints(/task queue (\S+)/))[1] };
}
