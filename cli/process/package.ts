import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** One folder up from the source, and two from the build. */
export const PACKAGE_ROOT = join(
  import.meta.dirname,
  existsSync(join(import.meta.dirname, "../..", "package.json")) ? "../.." : "../../..",
);

export const VERSION = (JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8")) as { version: string })
  .version;
