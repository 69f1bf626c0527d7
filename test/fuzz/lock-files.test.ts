// A damaged input is read or is named as unreadable. It never ends the scan with any other error.
import { expect, test } from "vitest";
import { BadInput } from "../../domain/common/errors.js";
import { EXAMPLES, inputsOf } from "../features/scans/examples.js";
import { CYCLONEDX_XML, SPDX_TAG_VALUE } from "../features/scans/sboms.js";
import { editedBytes, fuzz, unlessRefused } from "./inputs.js";

const storePath = (name) => `/nix/store/${"a".repeat(32)}-${name}`;

test.each(Object.entries(EXAMPLES))("%s", (_name, { files, context }) => {
  const [[path, text]] = Object.entries(files);
  return fuzz(editedBytes(text), async (bytes) => {
    const inputs = inputsOf({ ...files, [path]: bytes }, { context });
    const file = inputs.files.find((one) => one.path === path);
    expect(file.status === "read").toBe(file.reason === undefined);
    for (const { purl } of inputs.inventories.flatMap(({ components }) => components))
      expect(purl).toMatch(/^pkg:\w+\//);
  });
});

test.each([
  ["CycloneDX XML", CYCLONEDX_XML],
  ["SPDX tag-value", SPDX_TAG_VALUE],
  ["store paths", `${storePath("curl-8.4.0")}\n${storePath("system")}\n`],
  ["derivations", JSON.stringify({ [storePath("a-1.drv")]: { outputs: {}, env: { __json: '{"name":"a-1"}' } } })],
  ["a flake.lock", JSON.stringify({ nodes: { a: { locked: { repo: "nixpkgs", lastModified: 1 } } }, version: 7 })],
])("%s", (_name, text) =>
  fuzz(editedBytes(text), async (bytes) => {
    const inputs = await unlessRefused(BadInput, () => inputsOf({ file: bytes }, { isNamed: true }));
    if (inputs) expect(inputs.files).toHaveLength(1);
  }),
);
