import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "../../cli/process/tools.js";
import { CORPUS } from "../support/corpus.js";
import { bom } from "../support/packages.js";
import { scratchFolder, serve, vulnlake, vulnlakeJson } from "../support/processes.js";
import { picker } from "./load.js";
import { median, milliseconds, repeat, report, timed } from "./report.js";

const SBOMS = ["dropwizard-maven-1.2.cdx.json", "juice-shop-npm-nested-1.4.cdx.json"];

async function medianSeconds(times, work) {
  return median((await repeat(times, () => timed(work))).map(({ seconds }) => seconds));
}

async function scanOver(url, body) {
  const response = await fetch(`${url}/api/v1/sbom/scan`, {
    method: "POST",
    body,
    headers: { "accept-encoding": "identity" },
  });
  await response.arrayBuffer();
  if (!response.ok) throw new Error(`The scan answered ${response.status}`);
}

/** Offline on the mirror's own zips. It exits with 1 on findings. */
function peerScan(program, mirror) {
  const cache = scratchFolder();
  cpSync(join(mirror, "osv"), join(cache, "osv-scanner"), { recursive: true });
  execFileSync("chmod", ["-R", "u+w", cache]);
  const env = { ...process.env, OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY: cache };
  return async (...target) => {
    const child = spawn(program, ["scan", "source", "--offline", "--no-resolve", "--format", "json", ...target], {
      env,
      stdio: "ignore",
    });
    const [code] = await once(child, "close");
    if (code !== 1) throw new Error(`osv-scanner exited with ${code}`);
  };
}

/** Real names, each with a version of its own, so that no component repeats another's work. */
async function benchGrowth(data, url, rounds) {
  const rows = await vulnlakeJson([
    "sql",
    "SELECT DISTINCT package FROM advisory_packages WHERE ecosystem = 'npm' ORDER BY 1",
    "--data",
    data,
  ]);
  const nextName = picker(rows.map((row) => row.package.replace("@", "%40")));
  const [small, large] = await repeat(2, async (step) => {
    const purls = Array.from(
      { length: 2000 * 10 ** step },
      (_, index) => `pkg:npm/${nextName()}@${index % 7}.${index % 11}.${index}`,
    );
    const body = JSON.stringify(bom(...purls));
    await repeat(3, () => scanOver(url, body));
    return medianSeconds(rounds + 4, () => scanOver(url, body));
  });
  report(
    "2,000 and 20,000 components",
    `${milliseconds(small)} and ${milliseconds(large)}: ${(large / small).toFixed(1)} times`,
    "at most 12 times",
    large <= 12 * small,
  );
}

/** Returns a folder with some copies of the corpus's lock files. Systems' databases and SBOMs are no lock files. */
function lockFileFolder(copies) {
  const [from, folder] = [join(CORPUS, "lockfiles"), scratchFolder()];
  const projects = readdirSync(from).filter((name) => !/^(expected|sbom-|apk-|dpkg-|rpm-)/.test(name));
  for (let copy = 0; copy < copies; copy++)
    for (const project of projects)
      cpSync(join(from, project), join(folder, String(copy), project), { recursive: true });
  execFileSync("chmod", ["-R", "u+w", folder]);
  return folder;
}

async function benchFolders(data, peer, rounds) {
  const [single, tenTimes] = [lockFileFolder(1), lockFileFolder(10)];
  const coldScan = (folder) =>
    medianSeconds(rounds, async () => {
      const { code, stderr } = await vulnlake(["scan", folder, "--data", data, "--format", "json"]);
      if (code !== 1) throw new Error(stderr);
    });
  const theirs = await medianSeconds(rounds, () => peer("--recursive", single));
  const [ours, larger] = [await coldScan(single), await coldScan(tenTimes)];
  report(
    "All lock files, cold process",
    `${milliseconds(ours)} against ${milliseconds(theirs)}: ${(theirs / ours).toFixed(1)} times`,
    "at least 5 times osv-scanner",
    theirs >= 5 * ours,
  );
  const growth = `${milliseconds(larger)}: ${(larger / ours).toFixed(1)} times`;
  report("Ten times the lock files", growth, "at most 12 times", larger <= 12 * ours);
}

export async function benchScans({ data, mirror, rounds, full }) {
  const program = await findProgram("osv-scanner", "osv-scanner");
  if (program === null) return report("Scans", "osv-scanner could not be had", "a comparison", false);
  const peer = peerScan(program, mirror);
  await benchFolders(data, peer, full ? 1 : rounds);
  const api = await serve(["--data", data, "--no-cache"], { quiet: true });
  try {
    for (const file of SBOMS) {
      const [path, name] = [join(CORPUS, "sbom", file), file.replace(/-(maven|npm).*/, "")];
      const body = readFileSync(path);
      const theirs = await medianSeconds(full ? 1 : rounds, () => peer("--lockfile", path));
      await repeat(20, () => scanOver(api.url, body));
      const served = await medianSeconds(rounds * 7, () => scanOver(api.url, body));
      const cold = await medianSeconds(rounds + 2, async () => {
        const { code, stderr } = await vulnlake(["scan", path, "--data", data, "--format", "json"]);
        if (code !== 1) throw new Error(stderr);
      });
      for (const [how, ours, least] of [
        ["server", served, 50],
        ["cold process", cold, 3],
      ])
        report(
          `${name}, ${how}`,
          `${milliseconds(ours)} against ${milliseconds(theirs)}: ${(theirs / ours).toFixed(1)} times`,
          `at least ${least} times osv-scanner`,
          theirs >= least * ours,
        );
    }
    await benchGrowth(data, api.url, rounds);
  } finally {
    await api.stop();
  }
}
