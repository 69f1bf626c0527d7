// Runs the manual's `sh` and `sql` examples on the sample, and holds each `sh` block to the output shown below it.
// A `console` block needs things that a test does not have, so only its flags are checked.
import { execFile } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { SETTINGS } from "../cli/settings/settings.js";
import { ECOSYSTEMS } from "../domain/matching/ecosystems/ecosystems.js";
import { SCHEMA } from "../features/schema.js";
import { allComments } from "../warehouse/sql/views.js";
import { vulnlake, vulnlakeJson } from "./support/processes.js";
import { upWithSample } from "./support/sample.js";
import { DAY } from "../domain/common/time.js";

const ROOT = join(import.meta.dirname, "..");
const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const textOf = (page) => readFileSync(join(ROOT, page), "utf8");
/** Returns the code blocks of one language. `shown` is the first `text` block after it, if no other block comes between. */
function blocksOf(language) {
  return PAGES.flatMap((page) => {
    const blocks = [...textOf(page).matchAll(/^```(\w*)\n([^]*?)^```/gm)];
    return blocks.flatMap(([, kind, code], at) => {
      const [, nextKind, nextText] = blocks[at + 1] ?? [];
      return kind === language ? [{ page, code, shown: nextKind === "text" ? nextText : undefined }] : [];
    });
  });
}

/** Returns the first shown line that the output lacks, or has out of order. In a shown line, `…` stands for any text. */
function firstMissingLine(shown, output) {
  const evenSpaces = (text) => text.replace(/ +/g, " ").trim();
  let rest = evenSpaces(output);
  return shown.split("\n").find((line) =>
    line
      .split("…")
      .map(evenSpaces)
      .some((piece) => {
        const at = rest.indexOf(piece);
        rest = rest.slice(at + piece.length);
        return at < 0;
      }),
  );
}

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

test("the worked questions have their recorded answers", async () => {
  expect(blocksOf("sql")).toHaveLength(13);
  const answers = [];
  for (const { code } of blocksOf("sql")) {
    const rows = await vulnlakeJson(["sql", code, "--data", site.data]);
    expect(rows, code).not.toEqual([]);
    // The rows are sorted, because SQL promises no order among ties or without ORDER BY.
    const lines = rows.map((row) => `${JSON.stringify(row)}\n`).sort();
    answers.push(code + lines.join(""));
  }
  // The sample's newest observations are made when it is loaded, so their time differs in every run.
  const isOfThisRun = (time) => Date.now() - Date.parse(time) < DAY;
  const recorded = answers.join("\n").replace(/\d{4}-[\d-]+T[\d:.]+Z/g, (time) => (isOfThisRun(time) ? "NOW" : time));
  await expect(recorded).toMatchFileSnapshot("golden/worked-questions.txt");
});

/** Runs one command of the manual in a shell, against the sample, and returns what it printed. */
async function runExample(line) {
  const env = {
    ...process.env,
    PATH: `${site.folder}:${process.env.PATH}`,
    VULNLAKE_DATA: site.data,
    VULNLAKE_OFFLINE: "1",
    VULNLAKE_NOW: "2024-02-01",
  };
  const command = line.replace(/(http:\/\/)?localhost:8080/, site.url).replace(/^curl/, "curl --fail --noproxy '*'");
  const running = promisify(execFile)("sh", ["-c", command], { cwd: site.folder, env });
  const { code = 0, stdout, stderr } = await running.catch((error) => error);
  // The sample's SBOM has findings, which these two commands report by their exit code.
  expect(code, `${line}\n${stderr}`).toBe(/ scan |exposure/.test(line) ? 1 : 0);
  return stdout;
}

test.each(blocksOf("sh"))("the commands of $page print what it shows", async ({ code, shown }) => {
  // A command is one line, or a here-document. The npm scripts are what started this test and its server.
  const commands = code.match(/^.*<<EOF\n[^]*?^EOF$|^.+$/gm).filter((line) => !/^\S* ?npm /.test(line));
  let output = "";
  for (const command of commands) output += await runExample(command);
  expect(shown, `Show the output of these commands in a text block:\n${output}`).toBeDefined();
  expect(firstMissingLine(shown, output), output).toBeUndefined();
});

test.each([
  ["a changed word", "a … d", "a b c"],
  ["lines out of order", "b\na", "a\nb"],
])("the comparison notices %s", (_, shown, output) => expect(firstMissingLine(shown, output)).toBeDefined());

test("every file that the guides for contributors name exists", () => {
  const named = ["CONTRIBUTING.md", "docs/architecture.md", "docs/glossary.md"].flatMap((page) =>
    [
      ...textOf(page).matchAll(
        /`((?:domain|sources|buckets|warehouse|features|workflows|api|cli|test)\/[a-z\d./-]*)`/g,
      ),
    ].map(([, path]) => path),
  );
  expect(named.length).toBeGreaterThan(30);
  expect(named.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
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

test("the table of ecosystems names every one", () => {
  const named = [...textOf("docs/ecosystems.md").matchAll(/^\| ([^|]+)/gm)].flatMap(([, cell]) =>
    cell.trim().split(", "),
  );
  expect(ECOSYSTEMS.filter(({ name, feed }) => !named.includes(feed ?? name)).map(({ name }) => name)).toEqual([]);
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
