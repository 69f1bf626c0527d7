// Runs the manual's `sh` and `sql` examples on the sample. A `console` block needs things that a test does not have.
import { execFile } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { SETTINGS } from "../cli/settings/settings.js";
import { SCHEMA } from "../features/schema.js";
import { allComments } from "../warehouse/sql/views.js";
import { vulnlake, vulnlakeJson } from "./support/processes.js";
import { upWithSample } from "./support/sample.js";

const ROOT = join(import.meta.dirname, "..");
const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const textOf = (page) => readFileSync(join(ROOT, page), "utf8");
const blocksOf = (language) =>
  PAGES.flatMap((page) =>
    [...textOf(page).matchAll(new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, "gm"))].map(([, code]) => ({
      page,
      code,
    })),
  );

let site;
beforeAll(async () => {
  site = await upWithSample();
  const programs = { vulnlake: `exec "${process.execPath}" "${ROOT}/dist/cli/main.js" "$@"`, npx: 'exec "$@"' };
  for (const [name, line] of Object.entries(programs)) {
    writeFileSync(join(site.folder, name), `#!/bin/sh\n${line}\n`);
    chmodSync(join(site.folder, name), 0o755);
  }
});
afterAll(() => site?.stop());

test.each(blocksOf("sh"))("the commands of $page run", async ({ code }) => {
  const env = {
    ...process.env,
    PATH: `${site.folder}:${process.env.PATH}`,
    VULNLAKE_DATA: site.data,
    VULNLAKE_OFFLINE: "1",
    VULNLAKE_NOW: "2024-02-01",
  };
  // The npm scripts are what started this test and its server.
  for (const line of code.split("\n").filter((one) => one !== "" && !/\bnpm /.test(one))) {
    const command = line.replace(/(http:\/\/)?localhost:8080/, site.url).replace(/^curl/, "curl --fail --noproxy '*'");
    const { code: exit = 0, stderr } = await promisify(execFile)("sh", ["-c", command], {
      cwd: site.folder,
      env,
    }).catch((error) => error);
    expect(exit, `${line}\n${stderr}`).toBe(/ scan |exposure/.test(line) ? 1 : 0);
  }
});

test("the ten worked questions each have an answer", async () => {
  expect(blocksOf("sql")).toHaveLength(10);
  for (const { code } of blocksOf("sql"))
    expect(await vulnlakeJson(["sql", code, "--data", site.data]), code).not.toEqual([]);
});

test("every setting, command and view is in the manual, and no other flag", async () => {
  const [manual, help] = [PAGES.map(textOf).join("\n"), (await vulnlake(["--help"])).stdout];
  const flags = Object.keys(SETTINGS).map((name) => `--${name}`);
  const commands = [...help.split("Commands:")[1].matchAll(/^ {2}(?!help)([a-z]+)/gm)].map(([, name]) => `\`${name}`);
  const views = [
    ...allComments(SCHEMA, "VIEW")
      .join()
      .matchAll(/COMMENT ON VIEW (\w+)/g),
  ].map(([, name]) => `\`${name}\``);
  expect(
    [...flags.filter((flag) => !flag.endsWith("-url")), ...commands, ...views].filter((word) => !manual.includes(word)),
  ).toEqual([]);
  const used = [
    ...blocksOf("console")
      .flatMap(({ code }) => code.match(/vulnlake .*/g) ?? [])
      .join(" ")
      .matchAll(/--[\w-]+/g),
  ].flat();
  expect(used.filter((flag) => !flags.includes(flag))).toEqual([]);
});

test.each(PAGES)("the links of %s lead somewhere", (page) => {
  const anchorsOf = (target) =>
    [...textOf(target).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...textOf(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
    const target = path === "" ? page : join(dirname(page), path);
    return !existsSync(join(ROOT, target)) || (anchor !== "" && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
