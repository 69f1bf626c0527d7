// Runs a program for as long as this process's standard input stays open. The pipe closes even when the parent is
// killed outright, so no server is ever left behind holding its ports and database.
import { spawn } from "node:child_process";

const [program = "", ...args] = process.argv.slice(2);
const child = spawn(program, args, { stdio: ["ignore", "ignore", "inherit"] });

child.on("error", (error) => {
  console.error(error.message);
  process.exit(1);
});
child.on("exit", (code) => process.exit(code ?? 1));

// The server's database survives SIGKILL, whereas an orderly stop waits for seconds on idle pollers.
const stop = (): void => void child.kill("SIGKILL");
process.on("SIGTERM", stop);
process.stdin.on("close", stop).resume();
