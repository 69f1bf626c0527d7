// A small project for each lock-file format, with the packages that it must give.
//
// A package is written as `name@version:line`, followed by what is known of it: `direct` or `indirect`, `dev` or `prod`,
// `via` the first package of its path, and `!` with the kind of its doubt.
import { readInputs } from "../../../features/scans/inputs/read.js";

const json = (value) => JSON.stringify(value, null, 2);
const tarball = (name, version) => `https://packages.example/${name}/-/${name}-${version}.tgz`;

const MANIFEST = json({ dependencies: { a: "^1.0.0", old: "npm:real@^2.0.0" }, devDependencies: { t: "^3.0.0" } });

/** The first file of each is the lock file. */
export const EXAMPLES = {
  "npm 1": {
    files: {
      "package-lock.json": `{
  "lockfileVersion": 1,
  "dependencies": {
    "a": { "version": "1.0.0", "requires": { "b": "^1" }, "dependencies": {
      "b": { "version": "1.5.0" } } },
    "b": { "version": "2.0.0", "dev": true },
    "old": { "version": "npm:real@2.1.0" },
    "t": { "version": "github:someone/t#abc", "dev": true, "requires": { "b": "^2" } }
  }
}`,
      "package.json": MANIFEST,
    },
    packages: [
      "a@1.0.0:4 direct prod",
      "b@1.5.0:5 indirect prod via a@1.0.0",
      "b@2.0.0:6 indirect dev via t",
      "real@2.1.0:7 direct prod",
      "t:8 direct dev !not_from_registry",
    ],
  },
  "npm 3": {
    files: {
      "package-lock.json": `{
  "lockfileVersion": 3,
  "packages": {
    "": { "workspaces": ["packages/*"], "dependencies": { "a": "^1", "sheet": "https://cdn.example/s.tgz", "near": "file:../near" } },
    "../near": { "version": "1.0.0" },
    "node_modules/near": { "link": true, "resolved": "../near" },
    "node_modules/a": { "version": "1.0.0", "resolved": "${tarball("a", "1.0.0")}", "dependencies": { "@s/b": "1" } },
    "node_modules/@s/b": { "version": "1.0.0" },
    "node_modules/sheet": { "version": "0.20.0", "resolved": "https://cdn.example/s.tgz" },
    "node_modules/ui": { "link": true, "resolved": "packages/ui" },
    "packages/ui": { "name": "ui", "version": "1.0.0", "devDependencies": { "old": "npm:real@2" } },
    "packages/ui/node_modules/old": { "name": "real", "version": "2.1.0", "dev": true }
  }
}`,
      "packages/ui/package.json": json({ devDependencies: { old: "npm:real@2" } }),
    },
    packages: [
      "near@1.0.0:5 direct prod !not_from_registry",
      "a@1.0.0:7 direct prod",
      "@s/b@1.0.0:8 indirect prod via a@1.0.0",
      "sheet@0.20.0:9 direct prod !not_from_registry",
      "real@2.1.0:12 direct dev",
    ],
  },
  "Yarn classic": {
    files: {
      "yarn.lock": `# yarn lockfile v1

a@^1.0.0, a@~1.0.0:
  version "1.0.1"
  resolved "${tarball("a", "1.0.1")}#abc"
  dependencies:
    "@s/b" "^1"

"@s/b@^1":
  version "1.2.0"

"old@npm:real@^2.0.0":
  version "2.1.0"

t@^3.0.0:
  version "3.0.0"
  dependencies:
    fork "someone/fork#main"

fork@someone/fork#main:
  version "1.0.0"
  resolved "https://codeload.github.com/someone/fork/tar.gz/abc"
`,
      "package.json": MANIFEST,
    },
    packages: [
      "a@1.0.1:3 direct prod",
      "@s/b@1.2.0:9 indirect prod via a@1.0.1",
      "real@2.1.0:12 direct prod",
      "t@3.0.0:15 direct dev",
      "fork@1.0.0:20 indirect dev via t@3.0.0 !not_from_registry",
    ],
  },
  "Yarn Berry": {
    files: {
      "yarn.lock": `__metadata:
  version: 8

"a@npm:^1.0.0":
  version: 1.0.1
  resolution: "a@npm:1.0.1"
  dependencies:
    b: "patch:b@npm%3A^1#optional!builtin<compat/b>"

"b@patch:b@npm%3A^1#optional!builtin<compat/b>":
  version: 1.10.0
  resolution: "b@patch:b@npm%3A1.10.0#optional!builtin<compat/b>::version=1.10.0&hash=1"

"shop@workspace:.":
  version: 0.0.0-use.local
  resolution: "shop@workspace:."
  dependencies:
    a: "npm:^1.0.0"
    old: "npm:real@^2.0.0"
    t: "https://github.com/someone/t.git"

"old@npm:real@^2.0.0":
  version: 2.1.0
  resolution: "real@npm:2.1.0"

"t@https://github.com/someone/t.git":
  version: 3.0.0
  resolution: "t@https://github.com/someone/t.git#commit=abc"
`,
      "package.json": MANIFEST,
    },
    packages: [
      "a@1.0.1:4 direct prod",
      "b@1.10.0:10 indirect prod via a@1.0.1",
      "real@2.1.0:22 direct prod",
      "t@3.0.0:26 direct dev !not_from_registry",
    ],
  },
  "pnpm 6": {
    files: {
      "pnpm-lock.yaml": `lockfileVersion: '6.0'
dependencies:
  a: { specifier: ^1, version: 1.0.0(@s/b@1.10.0) }
devDependencies:
  t: { specifier: github:someone/t, version: github.com/someone/t/abc }
packages:
  /a@1.0.0(@s/b@1.10.0):
    dependencies: { '@s/b': 1.10.0 }
  /@s/b@1.10.0:
    resolution: { integrity: sha512-x }
  github.com/someone/t/abc:
    resolution: { tarball: 'https://codeload.github.com/someone/t/tar.gz/abc' }
    name: t
    version: 3.0.0
`,
    },
    packages: [
      "a@1.0.0:7 direct prod",
      "@s/b@1.10.0:9 indirect prod via a@1.0.0",
      "t@3.0.0:11 direct dev !not_from_registry",
    ],
  },
  "pnpm 9": {
    files: {
      "pnpm-lock.yaml": `lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      ui: { specifier: 'workspace:*', version: 'link:packages/ui' }
      near: { specifier: 'link:../near', version: 'link:../near' }
  packages/ui:
    devDependencies:
      old: { specifier: 'npm:real@2', version: real@2.1.0(b@1.0.0) }
packages:
  real@2.1.0: { resolution: { integrity: sha512-x } }
  b@1.0.0: { resolution: { integrity: sha512-x } }
snapshots:
  real@2.1.0(b@1.0.0):
    dependencies: { b: 1.0.0 }
  b@1.0.0: {}
`,
      "packages/ui/package.json": json({ devDependencies: { old: "npm:real@2" } }),
    },
    packages: [
      "near:3 direct prod !not_from_registry",
      "real@2.1.0:11 direct dev",
      "b@1.0.0:12 indirect dev via real@2.1.0",
    ],
  },
  Bun: {
    files: {
      "bun.lock": `{
  "lockfileVersion": 1,
  "workspaces": { "": { "dependencies": { "@s/a": "1" }, "devDependencies": { "b": "2", "t": "github:x/t" } }, "ui": { "name": "ui" } },
  "packages": {
    "@s/a": ["@s/a@1.0.0", "", { "dependencies": { "b": "1" } }, "sha512-x"],
    "@s/a/b": ["b@1.0.0", "", {}, "sha512-x"],
    "b": ["b@2.0.0", "", {}, "sha512-x"],
    "t": ["t@github:x/t#abc", {}, "x-t-abc"],
    "ui": ["ui@workspace:ui"],
  }
}`,
    },
    packages: [
      "@s/a@1.0.0:5 direct prod",
      "b@1.0.0:6 indirect prod via @s/a@1.0.0",
      "b@2.0.0:7 direct dev",
      "t:8 direct dev !not_from_registry",
    ],
  },
  requirements: {
    files: {
      "requirements.txt": `--index-url https://packages.example/simple
Django[argon2]==3.2.0 ; python_version >= "3.6" \\
    --hash=sha256:abc
    # via -r requirements.in
sqlparse==0.4.1
    # via
    #   django
flask>=1.0  # not pinned
requests==2.*
held
-e git+https://user:secret@git.example/x.git#egg=fork
wheel @ https://files.example/wheel.whl
-c pins.cfg
-r more/base.in
`,
      "pins.cfg": "held==1.2\nunused==9\n",
      "more/base.in": "\nsix===1.16.0\n-r ../requirements.txt\n",
    },
    context: ["pins.cfg", "more/base.in"],
    packages: [
      "Django@3.2.0:2 direct",
      "sqlparse@0.4.1:5 indirect via Django@3.2.0",
      "flask:8 direct !no_version",
      "requests:9 direct !no_version",
      "held@1.2:10 direct",
      "fork:11 direct !not_from_registry",
      "wheel:12 direct !not_from_registry",
      "six@1.16.0:2 direct",
    ],
  },
  Poetry: {
    files: {
      "poetry.lock": `[[package]]
name = "a-lib"
version = "1.0"
python-versions = "*"
[package.dependencies]
B_Lib = "*"

[[package]]
name = "b-lib"
version = "2.0"

[[package]]
name = "t"
version = "3.0"
[package.source]
type = "git"

[metadata]
lock-version = "2.0"
`,
      "pyproject.toml": '[project]\ndependencies = ["A.lib (>=1)"]\n[tool.poetry.group.test.dependencies]\nt = "*"\n',
    },
    packages: [
      "a-lib@1.0:2 direct prod",
      "b-lib@2.0:9 indirect prod via a-lib@1.0",
      "t@3.0:13 direct dev !not_from_registry",
    ],
  },
  uv: {
    files: {
      "uv.lock": `version = 1
requires-python = ">=3.9"

[[package]]
name = "shop"
version = "0.1.0"
source = { editable = "." }
dependencies = [{ name = "a", version = "1.0" }, { name = "near" }]
[package.dev-dependencies]
dev = [{ name = "a", version = "2.0" }]

[[package]]
name = "a"
version = "1.0"
source = { registry = "https://packages.example/simple" }

[[package]]
name = "a"
version = "2.0"
source = { registry = "https://packages.example/simple" }

[[package]]
name = "near"
version = "1.0"
source = { editable = "../near" }
`,
    },
    packages: ["a@1.0:13 direct prod", "a@2.0:18 direct dev", "near@1.0:23 direct prod !not_from_registry"],
  },
  Pipenv: {
    files: {
      "Pipfile.lock": `{
  "_meta": { "pipfile-spec": 6 },
  "default": { "a": { "version": "==1.0" },
    "fork": { "git": "https://git.example/fork" } },
  "develop": { "t": { "version": "==3.0" } }
}`,
      Pipfile: '[packages]\nA = "*"\n',
    },
    packages: ["a@1.0:3 direct prod", "fork:4 indirect prod !not_from_registry", "t@3.0:5 indirect dev"],
  },
  Go: {
    files: {
      "go.mod": `module example.com/org/shop

go 1.22
toolchain go1.22.3

require example.com/A v1.0.0
require (
	example.com/b v1.1.0 // indirect
	example.com/c v1.0.0
	example.com/near v0.0.0
	example.com/org/shop/api v0.0.0
)
replace example.com/c => example.com/fork v1.2.0
replace example.com/b v0.9.0 => example.com/b v9.0.0
replace (
	example.com/near => ../near
	example.com/org/shop/api => ./api
)
`,
      "api/go.mod": "module example.com/org/shop/api\n",
    },
    context: ["api/go.mod"],
    packages: [
      "example.com/A@v1.0.0:6 direct",
      "example.com/b@v1.1.0:8 indirect",
      "example.com/fork@v1.2.0:13 direct",
      "example.com/near@v0.0.0:10 direct !not_from_registry",
      "stdlib@1.22.3:4 direct",
    ],
  },
  Cargo: {
    files: {
      "Cargo.lock": `version = 4
[[package]]
name = "shop"
version = "0.1.0"
dependencies = ["a 1.0.0", "t", "patched"]
[[package]]
name = "a"
version = "1.0.0"
source = "registry+https://packages.example/index"
[[package]]
name = "a"
version = "2.0.0"
source = "sparse+https://packages.example/index"
[[package]]
name = "t"
version = "3.0.0"
source = "git+https://git.example/t#abc"
dependencies = ["a 2.0.0"]
[[package]]
name = "patched"
version = "1.0.0"
`,
      "Cargo.toml": `[package]
name = "shop"
[dependencies]
a = "1"
patched = "1"
[dev-dependencies]
t = { git = "https://git.example/t" }
[patch.crates-io]
patched = { path = "vendor/patched" }
`,
    },
    packages: [
      "a@1.0.0:7 direct prod",
      "a@2.0.0:11 indirect dev via t@3.0.0",
      "t@3.0.0:15 direct dev !not_from_registry",
      "patched@1.0.0:20 direct prod !not_from_registry",
    ],
  },
  Bundler: {
    files: {
      "Gemfile.lock": `GIT
  remote: https://git.example/fork.git
  specs:
    fork (1.0.0)

PATH
  remote: .
  specs:
    shop (0.1.0)
      a (~> 1.0)

GEM
  remote: https://packages.example/
  specs:
    a (1.0.0)
      native
    native (1.15.4-x86_64-linux)

DEPENDENCIES
  fork!
  shop!
`,
    },
    packages: ["fork@1.0.0:4 direct !not_from_registry", "a@1.0.0:15 direct", "native@1.15.4:17 indirect via a@1.0.0"],
  },
  Composer: {
    files: {
      "composer.lock": `{
  "content-hash": "abc",
  "packages": [
    { "name": "v/a", "version": "v1.0.0", "require": { "php": "8", "v/part": "1" } },
    { "name": "v/whole", "version": "2.0.0", "replace": { "v/part": "self.version" } }
  ],
  "packages-dev": [{ "name": "v/t", "version": "dev-main", "dist": { "type": "path" } }]
}`,
      "composer.json": json({ require: { "V/A": "^1" }, "require-dev": { "v/t": "*" } }),
    },
    packages: [
      "v/a@v1.0.0:4 direct prod",
      "v/whole@2.0.0:5 indirect prod via v/a@v1.0.0",
      "v/t@dev-main:7 direct dev !not_from_registry",
    ],
  },
  NuGet: {
    files: {
      "packages.lock.json": `{
  "version": 2,
  "dependencies": { "net8.0": {
    "A": { "type": "Direct", "resolved": "1.0.0", "dependencies": { "b": "2.0.0" } },
    "B": { "type": "CentralTransitive", "resolved": "2.0.0" },
    "C": { "type": "Transitive", "resolved": "3.0.0" },
    "shop.core": { "type": "Project", "dependencies": { "C": "[3.0.0, )" } }
  } }
}`,
    },
    packages: ["A@1.0.0:4 direct", "B@2.0.0:5 indirect via A@1.0.0", "C@3.0.0:6 indirect via shop.core"],
  },
  Gradle: {
    files: {
      "gradle.lockfile": `# This is a Gradle generated file for dependency locking.
org.example:a:1.0=runtimeClasspath,testRuntimeClasspath
org.example:t:3.0=integrationTestRuntimeClasspath,testCompileClasspath
empty=annotationProcessor
`,
    },
    packages: ["org.example:a@1.0:2 prod", "org.example:t@3.0:3 dev"],
  },
  Maven: {
    files: {
      "app/pom.xml": `<project><modelVersion>4.0.0</modelVersion>
<parent><groupId>shop</groupId><artifactId>top</artifactId><version>1</version></parent><artifactId>app</artifactId>
<properties><a.version>1.2</a.version></properties><name>J&oslash;rn</name><dependencies>
<dependency><groupId>g</groupId><artifactId>a</artifactId></dependency>
<dependency><groupId>g</groupId><artifactId>t</artifactId><version>[3.0]</version><scope>test</scope></dependency>
<dependency><groupId>g</groupId><artifactId>open</artifactId><version>[1,)</version></dependency>
<dependency><groupId>g</groupId><artifactId>remote</artifactId></dependency>
<dependency><groupId>shop</groupId><artifactId>top</artifactId><version>\${project.version}</version></dependency>
</dependencies></project>`,
      "pom.xml": `<project><groupId>shop</groupId><artifactId>top</artifactId><version>1</version>
<properties><a.version>1.1</a.version></properties><dependencyManagement><dependencies>
<dependency><groupId>g</groupId><artifactId>a</artifactId><version>\${a.version}</version></dependency>
</dependencies></dependencyManagement></project>`,
    },
    context: ["pom.xml"],
    status: "partly_read",
    packages: [
      "g:a@1.2:4 direct prod",
      "g:t@3.0:5 direct dev",
      "g:open:6 direct prod !no_version",
      "g:remote:7 direct prod !no_version",
    ],
  },
  Mix: {
    files: {
      "mix.lock": `%{
  "a": {:hex, :a_lib, "1.0.0", "abc", [:mix], [{:b, "~> 2.0", [hex: :b, repo: "hexpm", optional: false]}], "hexpm", "def"},
  "b": {:hex, :b, "2.0.0", "abc", [:mix], [], "hexpm", "def"},
  "t": {:git, "https://git.example/t.git", "abc", []},
}
`,
    },
    packages: ["a_lib@1.0.0:2 direct", "b@2.0.0:3 via a_lib@1.0.0", "t:4 direct !not_from_registry"],
  },
  Pub: {
    files: {
      "pubspec.lock": `# Generated by pub
packages:
  a: { dependency: "direct main", source: hosted, version: "1.10.0" }
  b: { dependency: transitive, source: hosted, version: "2.0.0+1" }
  flutter_test: { dependency: "direct dev", source: sdk, version: "0.0.0" }
`,
    },
    packages: ["a@1.10.0:3 direct prod", "b@2.0.0+1:4 indirect", "flutter_test:5 direct !not_from_registry"],
  },
  Swift: {
    files: {
      "Package.resolved": `{
  "pins" : [
    { "identity": "a", "location": "https://git.example/Org/A.git", "state": { "version": "1.0.0" } },
    { "identity": "b", "location": "git@git.example:org/b.git", "state": { "branch": "main" } }
  ],
  "version": 3
}`,
    },
    packages: ["git.example/Org/A@1.0.0:3", "git.example/org/b:4 !no_version"],
  },
  renv: {
    files: {
      "renv.lock": `{
  "R": { "Version": "4.4.0" },
  "Packages": {
    "a": { "Package": "a", "Version": "1.0-1", "Source": "Repository", "Imports": ["b (>= 1)"] },
    "b": { "Package": "b", "Version": "2.0", "Source": "GitHub" }
  }
}`,
    },
    packages: ["a@1.0-1:4 direct", "b@2.0:5 via a@1.0-1 !not_from_registry"],
  },
  "GitHub Actions": {
    files: {
      ".github/workflows/ci.yml": `jobs:
  test:
    steps:
      - uses: org/checkout@v4
      - uses: org/tools/lint@${"a".repeat(40)} # v1.2.3
      - uses: org/pinned@${"b".repeat(40)}
      - uses: ./local
      - run: "echo uses: org/not-an-action@v1"
  release:
    uses: org/flows/.github/workflows/release.yml@main
`,
    },
    packages: [
      "org/checkout@v4:4 direct",
      "org/tools/lint@v1.2.3:5 direct",
      "org/pinned:6 direct !no_version",
      "org/flows/.github/workflows/release.yml:10 direct !no_version",
    ],
  },
};

export const NOW = Date.parse("2024-06-10T00:00:00Z");

/** Reads some files, given by their paths, as if a walk had found them. */
export function inputsOf(files, { context = [], isNamed = false, ...options } = {}) {
  const given = Object.entries(files).map(([path, content]) => {
    return { path, bytes: Buffer.from(content), isContext: context.includes(path), isNamed };
  });
  return readInputs(given, { maxComponents: 1000, maxBytes: 1 << 20, subject: null, now: NOW, ...options });
}

export function describePackages({ inventories }) {
  const described = inventories
    .flatMap(({ components }) => components)
    .map(({ name, version, locations, direct, dev, dependencyPath = [], doubt }) =>
      [
        `${name}${version === null ? "" : `@${version}`}:${locations[0].line}`,
        { true: "direct", false: "indirect" }[direct],
        { true: "dev", false: "prod" }[dev],
        dependencyPath.length > 1 && `via ${dependencyPath[0]}`,
        doubt && `!${doubt.kind}`,
      ]
        .filter(Boolean)
        .join(" "),
    );
  return described.sort();
}
