// Where the program is installed, and its version. The build of client.mjs replaces this file with constants.
import { existsSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";

/** The folder with package.json. The built file is in dist/, so it lies one level deeper than its source. */
export const PACKAGE_ROOT = join(
  import.meta.dirname,
  existsSync(join(import.meta.dirname, "../..", "package.json")) ? "../.." : "../../..",
);

export const IS_CHECKOUT = !PACKAGE_ROOT.includes(`${sep}node_modules${sep}`);

const packageJson = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8")) as { version: string };

export const VERSION = packageJson.version;
