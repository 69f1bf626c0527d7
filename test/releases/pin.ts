// `npm run pin` records what this version promises, in a folder that is never changed again.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { VERSION } from "../../cli/process/package.js";

const folder = join(import.meta.dirname, VERSION);
if (existsSync(folder)) throw new Error(`${VERSION} is pinned already. Raise the version first.`);
mkdirSync(join(folder, "histories"), { recursive: true });
const tests = ["test/workflows/workflows.test.ts", "test/releases/releases.test.ts"];
execFileSync("npx", ["vitest", "run", ...tests, "-t", "every workflow runs|this version can be pinned"], {
  env: { ...process.env, PIN_INTO: folder },
  stdio: "inherit",
});
