import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { pack } from "tar-stream";
import { expect, test } from "vitest";
import { sha256 } from "../../domain/common/canonical-json.js";
import { narDigest, narDirectory, narFile, nixHashes } from "../../domain/nixpkgs/nar.js";
import { unpackTree } from "../../features/nixpkgs/prefetch/archives.js";
import { isPublicAddress } from "../../sources/http/guarded.js";
import { startApi } from "../support/api.js";
import { CORPUS, HAS_CORPUS } from "../support/corpus.js";
import { zipOf } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { scratchFolder } from "../support/processes.js";
import { startUpstream } from "../support/upstream.js";

async function tarOf(entries) {
  const archive = pack();
  for (const [header, content] of entries) archive.entry(header, content);
  archive.finalize();
  return gzipSync(await buffer(archive));
}

async function open(paths, settings = {}) {
  const upstream = await startUpstream(paths);
  const api = await startApi(await Lake.open(), {
    offline: false,
    urls: upstream.urls,
    reachable: { hosts: ["127.0.0.1"], allowPrivate: true },
    ...settings,
  });
  return {
    upstream,
    api,
    fetched: (operation, path, more = {}) =>
      api.post(`/prefetch/${operation}`, { url: `${upstream.url}/${path}`, ...more }),
  };
}

const fileOf = (content) => narFile(Buffer.from(content));
const sriOf = async (node) => nixHashes(await narDigest(node)).sri;

test("hashes a file flat, in SRI and nix32", async () => {
  const { fetched } = await open({ file: "hello\n" });
  expect((await fetched("url", "file")).body.data).toMatchObject({
    mode: "flat",
    sri: "sha256-WJG1tSLV3whtD/CxEPvZ0hu0/HFjrzTQgoai6Eb2vgM=",
    nix32: "00xyyr3fi8l6hb839bv3f7yb86yjv7xi1cgh1xnhipym4asvb4aq",
  });
  expect(await sriOf(fileOf("hello\n"))).toBe("sha256-HDfQGvQL4ugGkd48w99EN3ppmvuxfGjwgJZLL9Bx/BM=");
});

test.skipIf(!HAS_CORPUS)("agrees with nix-hash, on archives made by tar (skipped without the corpus)", async () => {
  const { upstream, fetched } = await open({});
  const write = (path, { type, contents, executable, target, entries }) => {
    if (type === "regular") return writeFileSync(path, contents, { mode: executable ? 0o755 : 0o644 });
    if (type === "symlink") return symlinkSync(target, path);
    mkdirSync(path);
    for (const [name, node] of Object.entries(entries)) write(join(path, name), node);
  };
  for (const { name, tree, nar, flat } of JSON.parse(readFileSync(join(CORPUS, "vectors/nix-hashes.json"))).cases) {
    if (tree.type !== "directory") {
      const node = tree.type === "symlink" ? tree : { ...fileOf(tree.contents), executable: tree.executable };
      expect(nixHashes(await narDigest(node)), name).toEqual(nar);
      upstream.paths.file = tree.contents;
      if (flat) expect((await fetched("url", "file")).body.data, name).toMatchObject(flat);
      continue;
    }
    const folder = scratchFolder();
    write(join(folder, "top"), tree);
    upstream.paths.file = execFileSync("tar", ["-czf", "-", "-C", folder, "top"]);
    expect((await fetched("unpack", "file")).body.data, name).toMatchObject(nar);
  }
});

test("a zip, a tarball and a GitHub archive of one tree have one hash", async () => {
  const tarball = await tarOf([
    [{ name: "top/src/a" }, "one"],
    [{ name: "top/b" }, "two"],
  ]);
  const { api, fetched } = await open({
    tarball,
    zip: zipOf({ "x/b": "two", "x/src/a": "one" }),
    "github-archives/acme/tool/archive/v1.tar.gz": tarball,
  });
  const tree = narDirectory([
    ["b", fileOf("two")],
    ["src", narDirectory([["a", fileOf("one")]])],
  ]);
  const answers = [
    await fetched("unpack", "tarball"),
    await fetched("unpack", "zip"),
    await api.post("/prefetch/github", { owner: "acme", repo: "tool", rev: "v1" }),
  ];
  expect(answers.map(({ body }) => body.data.sri)).toEqual(Array(3).fill(await sriOf(tree)));
  expect((await fetched("unpack", "tarball", { stripRoot: false })).body.data.sri).toBe(
    await sriOf(narDirectory([["top", tree]])),
  );
});

test("cargo hashes the lock file and its crates, and refuses what it cannot fetch as Nix would", async () => {
  const lockOf = (source, checksum = sha256("crate")) =>
    `[[package]]\nname = "app"\nversion = "1.0.0"\n[[package]]\nname = "dep"\nversion = "0.1.0"\nsource = "${source}"\nchecksum = "${checksum}"\n`;
  const registry = "registry+https://github.com/rust-lang/crates.io-index";
  const { api, fetched } = await open({
    "crates/dep/0.1.0/download": "crate",
    source: await tarOf([[{ name: "top/Cargo.lock" }, lockOf(registry)]]),
  });
  const vendored = narDirectory([
    ["Cargo.lock", fileOf(lockOf(registry))],
    ["tarballs", narDirectory([["dep-0.1.0.tar.gz", fileOf("crate")]])],
  ]);
  expect((await fetched("cargo", "source")).body.data.sri).toBe(await sriOf(vendored));
  const refusal = async (lockfile) => (await api.post("/prefetch/cargo", { lockfile })).text;
  expect(await refusal(lockOf("git+https://example.com/dep"))).toContain("comes from git");
  expect(await refusal(lockOf(registry, sha256("other")))).toContain("does not match its checksum");
  expect(await api.post("/prefetch/npm", {})).toMatchObject({
    status: 422,
    text: expect.stringContaining("url, unpack, github, cargo"),
  });
});

test.each([
  ["escapes its root", () => tarOf([[{ name: "top/../../x" }, ""]])],
  ["escapes its root", () => zipOf({ "/x": "" })],
  [
    "leads through a link",
    () => tarOf([[{ name: "top/link", type: "symlink", linkname: ".." }], [{ name: "top/link/x" }, ""]]),
  ],
  ["not a whole tar or zip", async () => (await tarOf([[{ name: "top/x" }, "x".repeat(5000)]])).subarray(0, 60)],
  ["not a whole tar or zip", () => Buffer.from([0x1f, 0x8b, 8])],
  ["not a whole tar or zip", () => "<html>".repeat(200)],
])("refuses an archive: %s", async (reason, make) => {
  const { fetched } = await open({ archive: await make() });
  expect(await fetched("unpack", "archive")).toMatchObject({ status: 422, text: expect.stringContaining(reason) });
});

test("refuses an archive that unpacks past the limit", async () => {
  const folder = scratchFolder();
  const large = "0".repeat(2 << 20);
  for (const [at, archive] of [await tarOf([[{ name: "x" }, large]]), zipOf({ x: large })].entries()) {
    writeFileSync(join(folder, "archive"), archive);
    await expect(
      unpackTree(join(folder, "archive"), join(folder, `spool${at}`), true, { bytes: 1 << 20, entries: 9, depth: 9 }),
    ).rejects.toThrow("more than 1 MiB");
  }
});

test("verify-fix tells which ids a page names", async () => {
  const { api, upstream } = await open({
    notes: "Fixes cve-2024-1000 and CVE-2024-20001.",
    moved: (response) => response.writeHead(302, { location: "/notes" }).end(),
  });
  const ask = (path) => api.get(`/verify-fix?url=${upstream.url}/${path}&cves=CVE-2024-1000,CVE-2024-2000`);
  expect((await ask("moved")).body.data).toMatchObject({
    allMentioned: false,
    mentioned: ["CVE-2024-1000"],
    missing: ["CVE-2024-2000"],
  });
  expect((await ask("absent")).status).toBe(502);
});

test("a private address, an unlisted host and a redirect to one are never asked", async () => {
  const guarded = await open({ file: "x" }, { reachable: { hosts: ["127.0.0.1", "localhost"], allowPrivate: false } });
  const { port } = new URL(guarded.upstream.url);
  for (const [origin, reason] of [
    ["http://127.0.0.1", "not HTTPS"],
    ["https://127.0.0.1", "it is private"],
    ["https://localhost", "resolves to a private"],
  ])
    expect(await guarded.api.post("/prefetch/url", { url: `${origin}:${port}/file` })).toMatchObject({
      status: 422,
      text: expect.stringContaining(reason),
    });
  const { fetched } = await open({
    moved: (response) => response.writeHead(302, { location: `http://localhost:${port}/file` }).end(),
  });
  expect((await fetched("url", "moved")).text).toContain("not among --fetch-hosts");
  expect(guarded.upstream.requests).toEqual([]);
  expect(
    [
      "10.1.2.3",
      "100.64.0.1",
      "::1",
      "::ffff:10.1.2.3",
      "fd00::1",
      "192.0.2.1",
      "2001:db8::1",
      "2002:a01:203::1",
      "11.0.0.1",
      "2a00::1",
    ].filter(isPublicAddress),
  ).toEqual(["11.0.0.1", "2a00::1"]);
});
