// Installs and builds whatever is missing or out of date. It is plain JavaScript, because it runs before the build.
import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
const BUNDLE = join(root, "dist", "workflows.bundle.js");

/** @param {string} path */
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** @param {string} what @param {string} command @param {string[]} args */
function run(what, command, args) {
  console.error(`${what}…`);
  const { status } = spawnSync(command, args, {
    cwd: root,
    stdio: ["ignore", 2, 2],
    shell: process.platform === "win32",
  });
  if (status !== 0) process.exit(status ?? 1);
}

/** Builds the one-file client that the server offers. It has no package.json beside it, so its version is built in. */
async function bundleClient() {
  const { build } = await import("esbuild");
  /** @type {unknown} */
  const packageJson = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const version = JSON.stringify(/** @type {{ version: string }} */ (packageJson).version);
  const contents = `export const VERSION = ${version}, IS_CHECKOUT = false, PACKAGE_ROOT = "";`;
  await build({
    entryPoints: [join(root, "dist", "cli", "client.js")],
    outfile: join(root, "dist", "api", "site", "assets", "client.mjs"),
    bundle: true,
    // Only a worker unpacks archives and checks signatures.
    external: ["openpgp", "fzstd", "tar-stream"],
    minify: true,
    platform: "node",
    format: "esm",
    target: "node20",
    mainFields: ["module", "main"],
    logLevel: "error",
    // Some libraries load Node's own modules with `require`, which a module lacks.
    banner: {
      js: 'import { createRequire as _makeRequire } from "node:module"; const require = _makeRequire(import.meta.url);',
    },
    plugins: [
      {
        name: "version",
        setup(builder) {
          builder.onLoad({ filter: /cli[/\\]process[/\\]package\.js$/ }, () => ({ contents }));
        },
      },
    ],
  });
}

// npm has just installed when it runs this as `prepare`.
if (
  !process.argv.includes("--installed") &&
  modified(join(root, "node_modules", ".package-lock.json")) < modified(join(root, "package-lock.json")) - 5000
) {
  run("Installing dependencies", "npm", ["ci", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"]);
}

/** @type {unknown} */
const config = JSON.parse(readFileSync(join(root, "tsconfig.json"), "utf8"));
const folders = /** @type {{ include: string[] }} */ (config).include.map((folder) => join(root, folder));
const inputs = folders.flatMap((folder) => [
  folder,
  ...readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => join(folder, name)),
]);
const newest = Math.max(...[...inputs, join(root, "package-lock.json"), join(root, "tsconfig.json")].map(modified));

if (process.argv.includes("--force") || !existsSync(BUNDLE) || modified(BUNDLE) < newest) {
  rmSync(join(root, "dist"), { recursive: true, force: true });
  // Types are checked by `npm run typecheck`; leaving them out here halves the wait.
  run("Building", process.execPath, [join("node_modules", "typescript", "bin", "tsc"), "--noCheck"]);
  cpSync(join(root, "api/site/assets"), join(root, "dist/api/site/assets"), { recursive: true });
  chmodSync(join(root, "dist", "cli", "main.js"), 0o755);
  await bundleClient();
  const { bundleWorkflowCode, DefaultLogger } = await import("@temporalio/worker");
  const { code } = await bundleWorkflowCode({
    workflowsPath: join(root, "dist", "workflows", "index.js"),
    logger: new DefaultLogger("WARN"),
  });
  writeFileSync(BUNDLE, code);
}
