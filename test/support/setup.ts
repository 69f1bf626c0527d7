// Runs once before the whole suite, and finds the real servers' programs.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { findProgram, findOnPath } from "../../cli/process/tools.js";
import { findOrInstallTemporal } from "../../cli/temporal/program.js";
import { CORPUS, HAS_CORPUS } from "./corpus.js";

const CDXGEN = "@cyclonedx/cdxgen@12.8.9";

/** Installs a real client of Dependency-Track's API, once. It is too large to be a development dependency. */
function findOrInstallCdxgen() {
  const folder = join(import.meta.dirname, "../../.cache/cdxgen");
  const program = join(folder, "node_modules/@cyclonedx/cdxgen/bin/cdxgen.js");
  const options = ["--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  if (!existsSync(program)) execFileSync("npm", ["install", "--prefix", folder, ...options, CDXGEN]);
  return program;
}

export default async function setup({ provide }) {
  provide("cdxgen", findOrInstallCdxgen());
  await findOrInstallTemporal();
  const minio = await findProgram("minio", "minio-server");
  if (minio === null && process.env.CI) throw new Error("MinIO could not be had, and CI never skips the S3 tests.");
  if (minio === null) console.warn("Skipping the S3 tests: MinIO is not on PATH, and neither micromamba nor conda is.");
  if ((await findProgram("syft", "syft")) === null)
    throw new Error("Syft could not be had, and the scans' tests run it.");
  if (!HAS_CORPUS) console.warn(`Skipping the corpus tests: there is no corpus at ${CORPUS}.`);
  provide("minio", minio);
  const chromium = ["chromium", "chromium-browser", "google-chrome"].map(findOnPath).find(Boolean) ?? null;
  if (chromium === null && process.env.CI)
    throw new Error("Chromium is not on PATH, and CI never skips the site's tests.");
  if (chromium === null) console.warn("Skipping the site's tests: Chromium is not on PATH.");
  provide("chromium", chromium);
}
