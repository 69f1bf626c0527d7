import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The folder with package.json. The built file is in dist/, so it lies one level deeper than its source. */
export const PACKAGE_ROOT = join(
  import.meta.dirname,
  existsSync(join(import.meta.dirname, "../..", "package.json")) ? "../.." : "../../..",
);

const packageJson = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8")) as { version: string };

export const VERSION = packageJson.version;
