// Scans of folders, images and Nix closures through the command, here and through a server's own client.
import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { findOnPath } from "../../cli/process/tools.js";
import { startApi } from "../support/api.js";
import { advisory, osvFiles, zipOf } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { openVex, packageLake } from "../support/packages.js";
import { scratchFolder, vulnlake } from "../support/processes.js";

const lake = await packageLake();

function folderOf(files) {
  const folder = scratchFolder();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

const npmLock = (packages) => JSON.stringify({ lockfileVersion: 3, packages }, null, 2);
const SHOP = {
  "package.json": '{"dependencies": {"menu": "1"}, "devDependencies": {"@scope/widget": "1"}}',
  "package-lock.json": npmLock({
    "": { dependencies: { menu: "1" }, devDependencies: { "@scope/widget": "1" } },
    "node_modules/menu": { version: "1.0.0", dependencies: { jquery: "1" } },
    "node_modules/jquery": { version: "1.0.0" },
    "node_modules/@scope/widget": { version: "1.0.0", dev: true },
  }),
};
const CLEAN = { "package-lock.json": npmLock({ "node_modules/jquery": { version: "9.0.0" } }) };

const scanIn = (cwd, ...args) => vulnlake(["scan", ...args, "--data", lake.data, "--now", "2024-06-10"], { cwd });
const jsonIn = async (cwd, ...args) => JSON.parse((await scanIn(cwd, ...args, "--format", "json")).stdout);
const affected = ({ components }) => components.filter(({ findings }) => findings.length > 0).map(({ name }) => name);

test("the table says where each package is, what pulls it in, and what to run", async () => {
  const { code, stdout } = await scanIn(folderOf(SHOP), ".");
  expect(code).toBe(1);
  expect(stdout).toContain(`CRITICAL  @scope/widget@1.0.0 (npm, dev): 1 critical
  flaws  CVE-2024-1002
  in     package-lock.json:21
  via    a direct dependency
  fix    upgrade to 2.1.0
  run    npm install --save-dev @scope/widget@2.1.0

MEDIUM  jquery@1.0.0 (npm): 1 medium
  flaws  GHSA-both
  in     package-lock.json:18
  via    menu@1.0.0
  fix    upgrade to 3.4.0
  run    npm update jquery
`);
});

test("--omit dev leaves out what only development needs, and counts it", async () => {
  const scan = await jsonIn(folderOf(SHOP), "package-lock.json", "--omit", "dev");
  expect([affected(scan), scan.summary.omitted]).toEqual([["jquery"], 1]);
});

test("a walk honours .gitignore and --exclude, enters no link to a folder, and says what it skipped", async () => {
  const lock = SHOP["package-lock.json"];
  const folder = folderOf({
    ...CLEAN,
    ".gitignore": "\ufeffbuild/\r\n*.lock\r\n",
    "build/package-lock.json": lock,
    "node_modules/a/package-lock.json": lock,
    "examples/package-lock.json": lock,
    "app/.gitignore": "!Gemfile.lock",
    "app/Gemfile.lock": "DEPENDENCIES\n",
    "app/yarn.lock": "broken",
  });
  symlinkSync(".", join(folder, "loop"));
  const scan = await jsonIn(folder, ".", "--exclude", "examples");
  expect(scan.files.map(({ path }) => path)).toEqual(["app/Gemfile.lock", "package-lock.json"]);
  expect(scan.skipped).toEqual([
    { path: "build/", reason: ".gitignore" },
    { path: "examples/", reason: "--exclude" },
    { path: "loop/", reason: "a symbolic link to a folder" },
    { path: "app/yarn.lock", reason: ".gitignore" },
  ]);
  expect(scan.gate.exitCode).toBe(0);
});

test("no link or include leads a scan outside its folder", async () => {
  const outside = join(folderOf({ "private.txt": "jquery==1.0" }), "private.txt");
  const folder = folderOf({ "a/requirements.txt": `six==1.0\n-r ../../${outside.split("/").slice(-2).join("/")}` });
  symlinkSync(outside, join(folder, "requirements.txt"));
  const scan = await jsonIn(folder, ".");
  expect(scan.components.map(({ name }) => name)).toEqual(["six"]);
  expect(scan.files.map(({ reasonKind }) => reasonKind)).toEqual(["incomplete_file", "unreadable_file"]);
});

const CONFLICT = { "api/yarn.lock": "<<<<<<< HEAD\n" };
const UNLOCKED = { "web/package.json": SHOP["package.json"] };

test.each([
  [2, "a broken file beside a clean one", { ...CLEAN, ...CONFLICT }, [], /api\/yarn.lock: it has a merge-conflict/],
  [1, "a broken file beside findings", { ...SHOP, ...CONFLICT }, [], /api\/yarn.lock: it has a merge-conflict/],
  [0, "a manifest without its lock file", { ...CLEAN, ...UNLOCKED }, [], /web\/package.json: it has no lock file/],
  [1, "the same, on request", { ...CLEAN, ...UNLOCKED }, ["--fail-on", "not-checked"], /no lock file/],
  [2, "only a manifest", UNLOCKED, [], /Could not scan: web\/package.json/],
  [2, "only unpinned requirements", { "requirements.txt": "six\nflask>=1" }, [], /not pinned/],
  [2, "nothing to scan", { "README.md": "" }, [], /no lock file, manifest or SBOM was found/],
  [0, "a lock file without packages", { "package-lock.json": npmLock({ "": {} }) }, [], /Passed/],
])("exits %i for %s", async (code, _name, files, flags, message) => {
  expect(await scanIn(folderOf(files), ".", ...flags)).toMatchObject({ code, stdout: expect.stringMatching(message) });
});

test("SARIF points at the lock file's line, and leaves out what somebody has dealt with", async () => {
  const vex = JSON.stringify(openVex(["CVE-2024-1002", "pkg:npm/%40scope/widget@1.0.0", "not_affected"]));
  const folder = folderOf({ ...SHOP, "vex.json": vex });
  const runOf = async (...flags) =>
    JSON.parse((await scanIn(folder, ".", "--vex", "vex.json", "--format", "sarif", ...flags)).stdout).runs[0];
  const { results, tool, properties } = await runOf();
  const region = { startLine: 18, startColumn: 1, endLine: 18, endColumn: 2 };
  expect(results).toMatchObject([
    {
      ruleId: "GHSA-both",
      locations: [{ physicalLocation: { artifactLocation: { uri: "package-lock.json" }, region } }],
      partialFingerprints: { primaryLocationLineHash: expect.stringMatching(/^[\da-f]{16}:1$/) },
    },
  ]);
  expect(tool.driver.rules).toMatchObject([
    { fullDescription: { text: expect.any(String) }, help: { text: expect.stringContaining("3.4.0") } },
  ]);
  expect(properties.suppressed).toBe(1);
  expect((await runOf("--details")).results.filter(({ suppressions }) => suppressions)).toHaveLength(1);
});

test("the OpenVEX of a scan, once edited, clears its findings", async () => {
  const folder = folderOf(SHOP);
  const { stdout } = await scanIn(folder, ".", "--format", "openvex");
  expect(JSON.parse(stdout).statements.map(({ status }) => status)).toEqual(["affected", "affected"]);
  writeFileSync(join(folder, "vex.json"), stdout.replaceAll('"affected"', '"fixed"'));
  expect((await scanIn(folder, ".", "--vex", "vex.json")).code).toBe(0);
});

test("in Markdown and in a command, a path or a name stays text", async () => {
  const folder = folderOf({
    "a|<b>@team/package-lock.json": SHOP["package-lock.json"],
    "[x](y)/package.json": SHOP["package.json"],
  });
  const { stdout } = await scanIn(folder, ".", "--format", "markdown");
  expect(stdout).toContain(
    "`a\\|<b>@team/package-lock.json:18`<br>via `menu@1.0.0` | upgrade to 3.4.0<br>`cd 'a\\|<b>@team' && npm update jquery` |",
  );
  expect(stdout).toContain(String.raw`- \[x\](y)/package.json: it has no lock file`);
  const poetry = '[[package]]\nname = "flask-cors"\nversion = "2.0"\n[package.dependencies]\nsix = "*"\n[metadata]\n';
  expect((await scanIn(folderOf({ "poetry.lock": poetry }), ".")).stdout).toContain("poetry add 'flask-cors>=2.1.9'");
});

test("a command runs in its lock file's folder, and keeps an alias and a workspace", async () => {
  const lock = npmLock({
    "": { workspaces: ["{apps,libs}/*"], dependencies: { old: "npm:jquery@1" } },
    "apps/web": { dependencies: { "@scope/widget": "1" } },
    "node_modules/old": { name: "jquery", version: "1.0.0" },
    "node_modules/@scope/widget": { version: "1.0.0" },
  });
  const { stdout } = await scanIn(folderOf({ "my shop/package-lock.json": lock }), ".");
  expect(stdout.match(/(?<=run +)\S.*/g)).toEqual([
    "cd 'my shop' && npm install --workspace=apps/web @scope/widget@2.1.0",
    "cd 'my shop' && npm install old@npm:jquery@3.4.0",
  ]);
});

describe("with Syft", () => {
  const SYSTEM = {
    "etc/os-release": 'ID=debian\nVERSION_ID="12"\n',
    "var/lib/dpkg/status": ["libc6", "libc-bin"]
      .map(
        (name) =>
          `Package: ${name}\nStatus: install ok installed\nArchitecture: amd64\nSource: glibc\nVersion: 2.36-9\n\n`,
      )
      .join(""),
    "app/node_modules/jquery/package.json": '{"name": "jquery", "version": "1.0.0"}',
  };

  /** Writes an image of one layer as `docker save` does. */
  function savedImage() {
    const layer = execFileSync("tar", ["-cf", "-", "-C", folderOf(SYSTEM), "etc", "var", "app"]);
    const digest = `sha256:${createHash("sha256").update(layer).digest("hex")}`;
    const folder = folderOf({
      "layer.tar": layer,
      "config.json": JSON.stringify({
        architecture: "amd64",
        os: "linux",
        rootfs: { type: "layers", diff_ids: [digest] },
      }),
      "manifest.json": JSON.stringify([{ Config: "config.json", RepoTags: ["shop:1"], Layers: ["layer.tar"] }]),
    });
    execFileSync("tar", ["-cf", "image.tar", "manifest.json", "config.json", "layer.tar"], { cwd: folder });
    execFileSync("gzip", ["--keep", "image.tar"], { cwd: folder });
    return folder;
  }

  test.each([[["--image", "image.tar"]], [["image.tar"]], [["image.tar.gz"]]])(
    "%j scans a saved image, by source package",
    async (args) => {
      const { code, stdout, stderr } = await scanIn(savedImage(), ...args);
      expect([code, stderr.replace(/^(Listing|Installing).*\n/gm, "")]).toEqual([1, ""]);
      expect(stdout).toMatch(/glibc@2.36-9 \(Debian:12, 2 packages\)[^]*apt-get install --only-upgrade libc-bin libc6/);
      expect(stdout).toContain("in     /app/node_modules/jquery/package.json");
    },
  );

  test("--rootfs scans what is installed, whatever settings for Syft the folder has", async () => {
    const folder = folderOf({ ...SYSTEM, ".syft.yaml": "exclude: ['./var']" });
    expect(affected(await jsonIn(folder, "--rootfs", ".")).sort()).toEqual(["jquery", "libc-bin", "libc6"]);
    expect(affected(await jsonIn(folder, "--rootfs", ".", "--exclude", "app")).sort()).toEqual(["libc-bin", "libc6"]);
  });

  test("an archive is scanned, and one that is no image is refused as one", async () => {
    const properties = "groupId=org.example\nartifactId=core\nversion=1.0\n";
    const folder = folderOf({
      "core-1.0.jar": zipOf({
        "META-INF/MANIFEST.MF": "Manifest-Version: 1.0\n",
        "META-INF/maven/org.example/core/pom.properties": properties,
      }),
    });
    expect(affected(await jsonIn(folder, "core-1.0.jar"))).toEqual(["org.example:core"]);
    expect(await scanIn(folder, "--image", "core-1.0.jar")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("syft failed"),
    });
  });

  test("a lock file and Syft's SBOM of it give the same findings", async () => {
    const folder = folderOf({ "package-lock.json": SHOP["package-lock.json"] });
    execFileSync("tar", ["-czf", "source.tar.gz", "package-lock.json"], { cwd: folder });
    const findings = ({ components }) =>
      components.flatMap(({ purl, findings: some }) => some.map((one) => [purl, one]));
    // Syft leaves out what only development needs.
    const ofLock = findings(await jsonIn(folder, "package-lock.json", "--omit", "dev"));
    expect([ofLock.length, findings(await jsonIn(folder, "source.tar.gz"))]).toEqual([1, ofLock]);
  });
});

test.skipIf(!findOnPath("nix"))("--nix-closure asks Nix, and reads the patches (skipped without Nix)", async () => {
  const folder = scratchFolder();
  const settings = "sandbox = false\nbuild-users-group =\nsubstituters =\nexperimental-features = nix-command";
  const env = {
    NIX_CONFIG: settings,
    NIX_REMOTE: "local",
    ...Object.fromEntries(
      ["STORE", "STATE", "LOG", "CONF"].map((name) => [`NIX_${name}_DIR`, join(folder, name.toLowerCase())]),
    ),
  };
  const expression = `let make = name: script: more: derivation ({ inherit name; system = builtins.currentSystem; builder = "/bin/sh"; args = ["-c" script]; } // more);
    cors = make "python3.12-flask-cors-2.0" "echo > $out" { patches = [ (builtins.toFile "CVE-2024-1001.patch" "") ]; };
    in make "shop" "echo \${cors} > $out" {}`;
  execFileSync("nix-build", ["--expr", expression], { cwd: folder, env: { ...process.env, ...env }, stdio: "pipe" });
  const own = await Lake.open();
  const flaw = (id, cve) => advisory(id, { ecosystem: "PyPI", name: "flask-cors", fixed: "3.0", aliases: [cve] });
  await own.ingest(osvFiles([flaw("GHSA-open", "CVE-2024-1000"), flaw("GHSA-patched", "CVE-2024-1001")], "PyPI"));
  const args = ["scan", "--nix-closure", "result", "--data", own.data, "--format", "json"];
  const { stdout } = await vulnlake(args, { cwd: folder, env });
  const findings = [
    { id: "GHSA-open", fails: true },
    { id: "GHSA-patched", fails: false, vex: { status: "fixed" } },
  ];
  expect(JSON.parse(stdout).components).toMatchObject([
    { purl: "pkg:nix/python3.12-flask-cors@2.0", ecosystem: "PyPI", direct: true, findings },
  ]);
});

test("a server's client is one small file, and gives the same report as the command", async () => {
  const api = await startApi(lake, { now: () => Date.parse("2024-06-10T00:00:00Z") });
  const client = join(scratchFolder(), "client.mjs");
  writeFileSync(client, (await api.get("/client.mjs", { root: true })).text);
  expect(readFileSync(client).length).toBeLessThan(2_000_000);
  const folder = folderOf({
    ...SHOP,
    ...CONFLICT,
    "requirements.txt": Buffer.from("\ufeff-r b.in\n", "utf16le"),
    "b.in": "flask-cors==2.0",
  });
  const run = (...args) =>
    new Promise((resolve) => {
      execFile(process.execPath, [client, "scan", ".", ...args], { cwd: folder, env: {} }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
  for (const format of ["table", "json"]) {
    const { code, stdout } = await scanIn(folder, ".", "--format", format);
    expect(await run("--server", api.url, "--now", "2024-06-10", "--format", format)).toMatchObject({ code, stdout });
    expect(stdout).toContain("flask-cors");
  }
  expect(await run()).toMatchObject({ code: 2, stderr: expect.stringContaining("--server") });
});
