// Installs the package outside the checkout, from a tarball and from a git URL, and runs it. It needs the npm registry.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, delimiter, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { findOrInstallTemporal } from "../cli/temporal/program.js";
import { writeSample } from "../sources/sample/index.js";
import { launch, scratchFolder, vulnlake } from "./support/processes.js";
import { SAMPLE_PROJECT } from "./support/sample.js";

const scratch = scratchFolder();
const [source, mirror] = [join(scratch, "source"), join(scratch, "mirror")];
const repository = join(scratch, "repository");
const run = (cwd, command) => execFileSync(command[0], command.slice(1), { cwd, encoding: "utf8" }).trim();

async function check(name, specifier) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), "{}");
  run(folder, ["npm", "install", "--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error", specifier]);
  const program = join(folder, "node_modules/.bin/vulnlake");
  const ports = ["--port", "--temporal-port", "--temporal-ui-port"].flatMap((flag) => [flag, "0"]);
  const up = launch(["up", "--mirror", mirror, "--data", join(folder, "data"), ...ports], {
    program,
    env: { PATH: dirname(await findOrInstallTemporal()) + delimiter + process.env.PATH },
  });
  try {
    const [, url] = await up.prints(/Ready. Try: curl (\S+)\/api/);
    for (const path of [
      "/api/v1/cve/CVE-2021-44228",
      "/api/v1/stats",
      "/cve/CVE-2024-3094",
      "/assets/site.css",
      "/assets/cytoscape.js",
    ])
      assert.equal((await fetch(url + path)).status, 200, path);
    const scan = await vulnlake(["scan", repository, "--data", join(folder, "data")], { program });
    assert.equal(scan.code, 1, scan.stderr);
    assert.match(scan.stdout, /lodash@4\.17\.11[^]*upgrade to 4\.17\.21/);
  } finally {
    await up.stop();
  }
  console.log(`Installed from a ${name}, it ingests, serves and scans a repository.`);
}

try {
  const root = join(import.meta.dirname, "..");
  await writeSample(mirror);
  mkdirSync(repository);
  for (const [name, content] of Object.entries(SAMPLE_PROJECT))
    writeFileSync(join(repository, name), JSON.stringify(content));
  await check("tarball", join(scratch, run(root, ["npm", "pack", "--silent", "--pack-destination", scratch])));
  cpSync(root, source, {
    recursive: true,
    filter: (path) => !["node_modules", "dist", ".git", ".cache", ".vulnlake"].includes(basename(path)),
  });
  for (const step of ["init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm source"])
    run(source, ["git", ...step.split(" ")]);
  await check("git-url", `git+${pathToFileURL(source)}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
