// Damage gives a named refusal or the right content, and never other content.
import fc from "fast-check";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { PackFile } from "../../buckets/pack/file.js";
import { keyHash } from "../../buckets/pack/format.js";
import { PackWriter } from "../../buckets/pack/writer.js";
import { DamagedFile } from "../../buckets/storage/digests.js";
import { BadDownload } from "../../sources/errors.js";
import { ArraySplitter } from "../../sources/formats/json-array.js";
import { ZipArchive } from "../../sources/formats/zip.js";
import { packageRows } from "../../sources/nixpkgs/packages.js";
import { zipOf } from "../support/fixtures.js";
import { scratchFolder } from "../support/processes.js";
import { editedBytes, fuzz, unlessRefused } from "./inputs.js";

function fileOf(bytes) {
  const path = join((fileOf.folder ??= scratchFolder()), "input");
  writeFileSync(path, bytes);
  return path;
}

test("a zip", () => {
  const members = { "a/one.json": '{"one":1}'.repeat(9), "two.json": "2", "three.json": "[3]" };
  return fuzz(editedBytes(zipOf(members)), async (bytes) => {
    const read = await unlessRefused(BadDownload, () =>
      ZipArchive.with("test.zip", fileOf(bytes), (zip) =>
        Promise.all(
          [...zip.members()].map((member) => unlessRefused(RangeError, () => zip.content(member).toString())),
        ),
      ),
    );
    // Null is a member that claims to be too large, which is quarantined.
    if (read) expect(read.map((content, at) => content ?? Object.values(members)[at])).toEqual(Object.values(members));
  });
});

test("a JSON stream, cut into chunks of any size", () => {
  const sound = JSON.stringify({
    note: 'say "items": [',
    items: [{ a: "}\\" }, { b: [{ c: "é" }] }, {}],
    after: [{ d: 1 }],
  });
  return fuzz(editedBytes(sound), fc.integer({ min: 1, max: 9 }), async (bytes, size) => {
    const split = (step) =>
      unlessRefused(BadDownload, () => {
        const [splitter, items] = [new ArraySplitter("test", "items"), []];
        for (let at = 0; at < bytes.length; at += step) items.push(...splitter.push(bytes.subarray(at, at + step)));
        splitter.takeKeys(items.length);
        splitter.end();
        return items.map(String);
      });
    const items = await split(size);
    expect(items).toEqual(await split(bytes.length));
    const whole = await unlessRefused(SyntaxError, () => JSON.parse(bytes));
    if (Array.isArray(whole?.items))
      expect(items.map((item) => JSON.parse(item))).toEqual(
        whole.items.filter((item) => typeof item === "object" && item),
      );
  });
});

test("a channel's packages", () => {
  const sound = JSON.stringify({ packages: { "a\\b": { version: "1" }, 'c"d': { pname: "c" } } });
  return fuzz(editedBytes(sound), async (bytes) => {
    const rows = await unlessRefused(BadDownload, () => Readable.from(packageRows("test", fileOf(bytes))).toArray());
    for (const { attr } of rows?.flat() ?? []) expect(attr).toBeTypeOf("string");
  });
});

test("a pack and its index", () => {
  const values = Object.fromEntries(["a", "b", "c", "d"].map((key, at) => [key, key.repeat(1 + 90 * at)]));
  const writer = new PackWriter(join(scratchFolder(), "sound"), "dictionary");
  for (const [key, value] of Object.entries(values)) writer.put(key, value);
  writer.finish();
  return fuzz(editedBytes(readFileSync(writer.path)), async (bytes) => {
    const file = new PackFile(fileOf(bytes));
    const valueOf = (key) => file.textOf(file.find(key, keyHash(key)));
    for (const [key, value] of Object.entries(values))
      expect([value, null]).toContain(await unlessRefused(DamagedFile, () => valueOf(key)));
    file.close();
  });
});
