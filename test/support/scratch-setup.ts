// Runs once before the tests, and makes one folder for all their temporary files.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export default function setup() {
  const scratch = mkdtempSync(join(tmpdir(), "vulnlake-"));
  process.env.TEST_SCRATCH = scratch;
  return () => rmSync(scratch, { recursive: true, force: true });
}
