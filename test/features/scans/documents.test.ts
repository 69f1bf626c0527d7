// The forms of an SBOM beside JSON, and what Nix prints.
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { placementsIn } from "../../../domain/sbom/sbom-placement.js";
import { utf16 } from "../../support/fixtures.js";
import { inputsOf } from "./examples.js";
import { CYCLONEDX_XML, SPDX_TAG_VALUE } from "./sboms.js";

function packagesIn(content) {
  const [inventory] = inputsOf({ file: content }, { isNamed: true }).inventories;
  const placementOf = placementsIn(inventory);
  const packages = inventory.components.filter(({ notPackage }) => !notPackage);
  return packages.map((one) => ({ purl: one.purl, dev: one.dev, patched: one.patched, ...placementOf(one) }));
}

test.each([
  ["CycloneDX XML", CYCLONEDX_XML],
  ["SPDX tag-value", SPDX_TAG_VALUE],
])("%s gives its packages and its graph, however it is saved", (_name, text) => {
  for (const content of [text, gzipSync(text), utf16(text.replaceAll("\n", "\r\n")), `\ufeff${text}`])
    expect(packagesIn(content)).toEqual([
      { purl: "pkg:npm/a@1.0.0", direct: true, dependencyPath: ["a@1.0.0"] },
      { purl: "pkg:npm/jquery@1.0.0", direct: false, dependencyPath: ["a@1.0.0", "jquery@1.0.0"] },
      { purl: "pkg:npm/t@3.0.0", dev: true, direct: true, dependencyPath: ["t@3.0.0"] },
    ]);
});

test.each([
  ["XML that is cut short", CYCLONEDX_XML.slice(0, -30), /not valid XML/],
  ["other XML", "<feed/>", /root <feed>, not an SBOM/],
  ["a text that does not end", `${SPDX_TAG_VALUE}PackageComment: <text>cut`, /cut short/],
  ["gzip that is cut short", gzipSync(CYCLONEDX_XML).subarray(0, 60), /damaged, or is cut short/],
  ["gzip that unpacks past the limit", gzipSync(Buffer.alloc(2 << 20)), /unpacks to more than 1 MiB/],
])("%s is refused", (_name, content, message) => expect(() => packagesIn(content)).toThrow(message));

const stored = (letter, name) => `/nix/store/${letter.repeat(32)}-${name}`;
const [SYSTEM, CURL, SSL] = [stored("a", "system"), stored("b", "curl-8.4.0-bin"), stored("c", "openssl-3.0.12")];
const withoutFolder = (path) => path.replace("/nix/store/", "");
const INFO = { [SYSTEM]: { references: [CURL] }, [CURL]: { references: [CURL, SSL] }, [SSL]: { references: [] } };

test.each([
  ["a list", Object.entries(INFO).map(([path, entry]) => ({ path, ...entry }))],
  ["an object", INFO],
  [
    "an object with a version",
    { info: Object.fromEntries(Object.entries(INFO).map(([path, entry]) => [withoutFolder(path), entry])), version: 2 },
  ],
])("nix path-info as %s gives the packages and what needs them", (_name, info) => {
  expect(packagesIn(JSON.stringify(info))).toMatchObject([
    { purl: "pkg:nix/curl@8.4.0", direct: true },
    { purl: "pkg:nix/openssl@3.0.12", dependencyPath: ["curl@8.4.0", "openssl@3.0.12"] },
  ]);
});

test("plain store paths give the packages, and no sources", () => {
  const listing = [SYSTEM, `${CURL}\t 1234`, stored("d", "glibc-2.38-27-dev"), stored("f", "xz-5.4.tar.gz")].join("\n");
  expect(packagesIn(listing).map(({ purl }) => purl)).toEqual(["pkg:nix/curl@8.4.0", "pkg:nix/glibc@2.38-27"]);
});

test("derivations give their patches, also where their attributes are structured", () => {
  const patch = stored("d", "fix-cve-2024-1000.patch");
  const derivations = {
    [`${SSL}.drv`]: {
      outputs: {},
      env: { name: "openssl-3.0.12", version: "3.0.12", patches: `${patch} other.patch` },
    },
    [`${stored("b", "font-100dpi-1.0")}.drv`]: {
      outputs: {},
      env: { __json: JSON.stringify({ name: "font-100dpi-1.0", version: "1.0", patches: [patch] }) },
    },
    [`${stored("f", "source-1.0")}.drv`]: { outputs: { out: { hash: "abc" } }, env: {} },
  };
  expect(packagesIn(JSON.stringify(derivations))).toEqual([
    { purl: "pkg:nix/openssl@3.0.12", patched: ["CVE-2024-1000"] },
    { purl: "pkg:nix/font-100dpi@1.0", patched: ["CVE-2024-1000"] },
  ]);
});

test("a flake.lock gives its pinned release and age, and says what to run", () => {
  const locked = {
    type: "github",
    owner: "NixOS",
    repo: "nixpkgs",
    rev: "abc",
    lastModified: Date.parse("2024-05-31") / 1000,
  };
  const lock = { nodes: { nixpkgs: { locked, original: { ref: "nixos-24.05" } }, root: {} }, version: 7 };
  const [file] = inputsOf({ "flake.lock": JSON.stringify(lock) }).files;
  expect(file).toMatchObject({
    status: "partly_read",
    pins: [{ release: "nixos-24.05", revision: "abc", ageDays: 10 }],
  });
  expect(file.reason).toMatch(/nixos-24.05 of 2024-05-31, 10 days old.*--nix-closure/);
});
