import { describe, expect, test } from "vitest";
import { LOCK_FORMATS } from "../../../features/scans/inputs/formats.js";
import { utf16 } from "../../support/fixtures.js";
import { describePackages, EXAMPLES, inputsOf } from "./examples.js";

const mapValues = (files, change) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [path, change(text)]));
const fileAt = (inputs, path) => inputs.files.find((file) => file.path === path);

describe.each(Object.entries(EXAMPLES))("%s", (_name, { files, context, packages, status = "read" }) => {
  const [[path, text]] = Object.entries(files);
  const expected = packages.toSorted();

  test("gives its packages, and leaves no other file unread", () => {
    const inputs = inputsOf(files, { context });
    expect(describePackages(inputs)).toEqual(expected);
    expect(fileAt(inputs, path).status).toBe(status);
    expect(inputs.files.filter((file) => file.path !== path && file.status !== "read")).toEqual([]);
  });

  test.each([
    ["a byte-order mark", (one) => `\ufeff${one}`],
    ["CRLF", (one) => one.replaceAll("\n", "\r\n")],
    ["UTF-16", utf16],
  ])("reads the same with %s", (_how, change) => {
    expect(describePackages(inputsOf(mapValues(files, change), { context }))).toEqual(expected);
  });

  test("reads the same under a name in capitals, and with a comment at its end", () => {
    const comment = { "{": "// a remark", "<": "<!-- a remark -->", m: "// a remark" }[text[0]] ?? "# a remark";
    const { [path]: _, ...others } = files;
    const renamed = path.replace(/[^/]+$/, (name) => name.toUpperCase());
    const inputs = inputsOf({ [renamed]: `${text}\n${comment}\n`, ...others }, { context });
    expect(describePackages(inputs)).toEqual(expected);
  });

  test("is known by its content when it is named otherwise", () => {
    const { format } = fileAt(inputsOf(files, { context }), path);
    expect(inputsOf({ download: text }, { isNamed: true }).format).toBe(format);
  });

  test("is not read with a merge conflict, and the other files still are", () => {
    const inputs = inputsOf({ [path]: `${text}\n<<<<<<< HEAD\n`, "other/requirements.txt": "six==1.16.0" });
    expect(fileAt(inputs, path)).toMatchObject({ status: "not_read", reasonKind: "unreadable_file" });
    expect(fileAt(inputs, path).reason).toMatch(/merge-conflict marker on line \d+/);
    expect(describePackages(inputs)).toEqual(["six@1.16.0:1"]);
  });
});

test("every format has an example", () => {
  const formats = Object.values(EXAMPLES).flatMap(({ files }) => inputsOf(files).files.map(({ format }) => format));
  expect(LOCK_FORMATS.map(({ name }) => name).filter((name) => !formats.includes(name))).toEqual([]);
});

test.each([
  ["npm 3", '"lockfileVersion": 3', '"lockfileVersion": 4'],
  ["Yarn classic", "lockfile v1", "lockfile v2"],
  ["Yarn Berry", "version: 8", "version: 99"],
  ["pnpm 9", "'9.0'", "'10.0'"],
  ["Bun", '"lockfileVersion": 1', '"lockfileVersion": 9'],
  ["Poetry", 'lock-version = "2.0"', 'lock-version = "3.0"'],
  ["uv", "version = 1", "version = 2"],
  ["Pipenv", '"pipfile-spec": 6', '"pipfile-spec": 7'],
  ["Cargo", "version = 4", "version = 5"],
  ["NuGet", '"version": 2', '"version": 9'],
  ["Swift", '"version": 3', '"version": 4'],
])("%s of a newer version is named, and not guessed at", (name, known, newer) => {
  const [[path, text]] = Object.entries(EXAMPLES[name].files);
  const inputs = inputsOf({ [path]: text.replace(known, newer) });
  expect(inputs.doubts).toEqual([
    { kind: "unreadable_file", reason: expect.stringContaining("newest that Vulnlake knows") },
  ]);
  expect(describePackages(inputs)).toEqual([]);
});

test.each(Object.keys(EXAMPLES).filter((name) => !["requirements", "GitHub Actions"].includes(name)))(
  "an empty file of %s is not taken for a project without packages",
  (name) => {
    const [path] = Object.keys(EXAMPLES[name].files);
    expect(inputsOf({ [path]: "" }).files).toMatchObject([{ status: "not_read", reasonKind: "unreadable_file" }]);
  },
);

test.each([
  ["package.json", '{"dependencies": {"a": "1"}}', "not_read", "no_lock_file"],
  ["package.json", '{"name": "no-dependencies"}', "read", undefined],
  ["pyproject.toml", '[project]\ndependencies = ["a"]', "not_read", "no_lock_file"],
  ["pyproject.toml", "[tool.ruff]", "read", undefined],
  ["Cargo.toml", '[dependencies]\na = "1"', "not_read", "no_lock_file"],
  ["shop.csproj", '<PackageReference Include="A" />', "not_read", "no_lock_file"],
  ["build.gradle.kts", "dependencies { }", "not_read", "no_lock_file"],
  ["bun.lockb", "", "not_read", "unsupported"],
  ["lib/a.jar", "", "not_read", "unsupported"],
  ["go.mod", "module example.com/a\ngo 1.16", "partly_read", "incomplete_file"],
  ["requirements.txt", "a==1\n-r gone.txt", "partly_read", "incomplete_file"],
  ["requirements.txt", "a==1\nnot a requirement", "partly_read", "unreadable_file"],
])("%s with %j is %s", (path, text, status, reasonKind) => {
  const [file] = inputsOf({ [path]: text }).files;
  expect([file.status, file.reasonKind]).toEqual([status, reasonKind]);
});

test("a lock file above a manifest covers it only if it is a workspace member", () => {
  const { files } = inputsOf({ ...EXAMPLES["npm 3"].files, "tools/package.json": '{"dependencies": {"a": "1"}}' });
  expect(files.map(({ path, readWith, reasonKind }) => [path, readWith ?? reasonKind])).toEqual([
    ["package-lock.json", undefined],
    ["packages/ui/package.json", "package-lock.json"],
    ["tools/package.json", "no_lock_file"],
  ]);
});

test("a package in two files is one component, and is for development only if it is so in both", () => {
  const lock = (dev) =>
    JSON.stringify({ lockfileVersion: 3, packages: { "node_modules/a": { version: "1.0.0", dev } } });
  const [{ components }] = inputsOf({
    "x/package-lock.json": lock(true),
    "y/package-lock.json": lock(false),
  }).inventories;
  expect(components).toMatchObject([
    { dev: false, locations: [{ path: "x/package-lock.json" }, { path: "y/package-lock.json" }] },
  ]);
});

test("a go.mod that names only a language version leaves the release of Go open", () => {
  expect(describePackages(inputsOf({ "go.mod": "module example.com/a\ngo 1.21" }))).toEqual([
    "stdlib:2 direct !no_version",
  ]);
});

test("a long chain of dependencies keeps both ends of its path", () => {
  const entries = Array.from({ length: 500 }, (_, at) => [
    `node_modules/p${at}`,
    { version: "1.0.0", dependencies: { [`p${at + 1}`]: "1" } },
  ]);
  const lock = { lockfileVersion: 3, packages: { "": { dependencies: { p0: "1" } }, ...Object.fromEntries(entries) } };
  const { dependencyPath } = inputsOf({ "package-lock.json": JSON.stringify(lock) }).inventories[0].components.at(-1);
  expect([dependencyPath.length, dependencyPath[0], dependencyPath[10], dependencyPath.at(-1)]).toEqual([
    20,
    "p0@1.0.0",
    "…",
    "p499@1.0.0",
  ]);
});

test("a password in a requirement's address reaches no component", () => {
  const inputs = inputsOf({ "requirements.txt": "git+https://user:secret@git.example/x.git\n" });
  expect(describePackages(inputs)).toEqual(["git+https://git.example/x.git:1 !not_from_registry"]);
});

const aliasBomb = Array.from({ length: 40 }, (_, at) => `k${at + 1}: &k${at + 1} [*k${at}, *k${at}]`).join("\n");

test.each([
  ["pnpm-lock.yaml", `lockfileVersion: 9\nk0: &k0 x\n${aliasBomb}`, "aliases stand for more than"],
  ["pnpm-lock.yaml", `lockfileVersion: 9\na: ${"[".repeat(300)}${"]".repeat(300)}`, "nested more than 200"],
  ["pubspec.lock", `a: ${"[".repeat(100_000)}`, "nested|not valid YAML"],
  ["package-lock.json", '{"a":'.repeat(100_000), "nested more than 200"],
  ["uv.lock", `a = ${"[".repeat(100_000)}`, "not valid TOML"],
  ["pom.xml", "<a>".repeat(100_000), "nested more than 200"],
])("%s past a limit is refused", (path, text, reason) => {
  expect(inputsOf({ [path]: text }).files[0].reason).toMatch(new RegExp(reason));
});

test("an entity or a property that grows is not expanded", () => {
  const pom = (version) => `<!DOCTYPE project [<!ENTITY v SYSTEM "file:///version">]><project>
<properties><p>\${p}\${p}\${p}\${p}\${p}</p></properties>
<dependencies><dependency><groupId>g</groupId><artifactId>a</artifactId><version>${version}</version></dependency></dependencies></project>`;
  expect(describePackages(inputsOf({ "pom.xml": pom("&v;") }))).toEqual(["g:a@&v;:3 direct prod"]);
  expect(describePackages(inputsOf({ "pom.xml": pom("${p}") }))).toEqual(["g:a:3 direct prod !no_version"]);
});

const YARN = '# yarn lockfile v1\n\nmenu@^1.0.0:\n  version "1.0.0"\n  dependencies:\n    lodash "^4.0.0"\n';
const profile = "<profiles><profile><id>prod</id><dependencies><dependency/></dependencies></profile></profiles>";

test.each([
  [{ "yarn.lock": YARN, "package.json": "{}" }, "unreadable_file", "no entry for lodash"],
  [
    {
      "package-lock.json": '{"lockfileVersion": 3, "packages": {}}',
      "package.json": '{"dependencies": {"lodash": "4"}}',
    },
    "incomplete_file",
    "lacks lodash",
  ],
  [
    { "composer.lock": '{"packages": []}', "composer.json": '{"require": {"php": "8", "twig/twig": "3"}}' },
    "incomplete_file",
    "lacks twig/twig;",
  ],
  [
    { "requirements.txt": "-c pins.txt\nflask\n", "pins.txt": "flask==1.0\njinja2==2.0\n" },
    "incomplete_file",
    "pin 1 more package",
  ],
  [{ "dev-requirements.in": "flask\n" }, "no_lock_file", "pip-compile"],
  [{ "pom.xml": `<project>${profile}</project>` }, "incomplete_file", "profiles were not read (prod)"],
  [
    { "bom.json": '{"bomFormat": "CycloneDX", "specVersion": "1.6"}', "requirements.txt": "a==1" },
    "incomplete_file",
    "lists no packages",
  ],
])("packages that may be missing are a doubt: %#", (files, kind, reason) => {
  expect(inputsOf(files).doubts).toContainEqual({ kind, reason: expect.stringContaining(reason) });
});

const poetryGroups = (...groups) =>
  `[[package]]\nname = "a"\nversion = "1"\ngroups = ${JSON.stringify(groups)}\n[metadata]\nlock-version = "2.1"\n`;
const crates =
  '[[package]]\nname = "app"\nversion = "1.0.0"\ndependencies = ["time"]\n[[package]]\nname = "time"\nversion = "0.1.0"\n';
const goModule = "module example.com/app\ngo 1.22\nrequire example.com/lib v2.0.0\n";

test.each([
  [{ "poetry.lock": poetryGroups("test", "dev-tools") }, /^a@1:\d+ direct dev$/],
  [{ "poetry.lock": poetryGroups("test", "server") }, /^a@1:\d+ direct$/],
  [{ "gradle.lockfile": "g:a:1=testimonialsRuntimeClasspath\n" }, /^g:a@1:1 prod$/],
  [{ "requirements.txt": "-c base.txt\n-r base.txt\n", "base.txt": "flask==1.0\n" }, /^flask@1.0:1$/],
  [
    { "Cargo.lock": crates, "Cargo.toml": '[package]\nname = "app"\n[dependencies]\ntime = { path = "time" }\n' },
    /^time@0.1.0.*not_from_registry$/,
  ],
  [
    { "app/go.mod": goModule, "go.work": "use ./app\nreplace example.com/lib => example.com/lib v1.0.0\n" },
    /^example.com\/lib@v1.0.0/,
  ],
])("no package is left out, or taken for a development one, by a guess: %#", (files, expected) => {
  expect(describePackages(inputsOf(files))).toContainEqual(expect.stringMatching(expected));
});

test("YAML and JSON of very many tiny values are refused before they are parsed", () => {
  const read = (path, text) => () => inputsOf({ [path]: text }, { isNamed: true, maxBytes: 1 << 30 });
  expect(read("pnpm-lock.yaml", `lockfileVersion: 9\na: [${"1,".repeat(700_000)}]`)).toThrow(
    /more than 600,000 values/,
  );
  expect(read("bom.json", `{"bomFormat":"CycloneDX","components":[${"{},".repeat(2_000_000)}{}]}`)).toThrow(
    /the limit for its size/,
  );
});
