import fc from "fast-check";
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PackFile } from "../../buckets/pack/file.js";
import { keyHash } from "../../buckets/pack/format.js";
import { PackStack } from "../../buckets/pack/stack.js";
import { PackWriter } from "../../buckets/pack/writer.js";
import { DamagedFile } from "../../buckets/storage/digests.js";
import { scratchFolder } from "../support/processes.js";

const folder = scratchFolder();
let made = 0;

function write(fill, dictionary = "") {
  const writer = new PackWriter(join(folder, String(made++)), dictionary);
  fill(writer);
  writer.finish();
  return writer.path;
}

const packOf = (entries, dictionary = "") =>
  write(
    (writer) => entries.forEach(([key, value]) => (value === null ? writer.delete(key) : writer.put(key, value))),
    dictionary,
  );

test("a stack reads like a map, before and after merging any run of it", () => {
  const keys = ["a", "b", "é/😀", "", "long".repeat(50)];
  const value = fc.option(fc.tuple(fc.string(), fc.constantFrom(1, 300)).map(([text, times]) => text.repeat(times)));
  const layer = fc.tuple(
    fc.uniqueArray(fc.tuple(fc.constantFrom(...keys), value), { selector: ([key]) => key }),
    fc.constantFrom("", "abc"),
  );
  fc.assert(
    fc.property(fc.array(layer, { minLength: 1, maxLength: 4 }), fc.nat(), (layers, pick) => {
      const model = new Map(layers.flatMap(([entries]) => entries));
      const paths = layers.map(([entries, dictionary]) => packOf(entries, dictionary));
      const from = pick % paths.length;
      const merged = write(
        (writer) => new PackStack(paths.slice(from)).mergeInto(writer, from === 0 ? "drop" : "keep"),
        "abc",
      );
      for (const stack of [new PackStack(paths), new PackStack([...paths.slice(0, from), merged])]) {
        expect(keys.map((key) => stack.text(key))).toEqual(keys.map((key) => model.get(key) ?? null));
        expect([...stack.entries()].map(([key]) => key).sort()).toEqual(
          keys.filter((key) => typeof model.get(key) === "string").sort(),
        );
      }
    }),
    { seed: 3, numRuns: 100 },
  );
});

test.each([12, 300])("a much-used stack of %i files still finds the newest value, and no absent key", (count) => {
  const layers = Array.from({ length: count }, (_, layer) =>
    Array.from({ length: 40 }, (_, at) => [`key ${layer * 30 + at}`, at === 5 ? null : `from ${layer}`]),
  );
  const [model, stack] = [new Map(layers.flat()), new PackStack(layers.map((entries) => packOf(entries)))];
  const keys = Array.from({ length: 10_000 }, (_, at) => `key ${9999 - at}`);
  expect(keys.map((key) => stack.text(key))).toEqual(keys.map((key) => model.get(key) ?? null));
});

test("keys that share a hash keep their own values", () => {
  const byHash = new Map();
  let key = 0;
  while (!byHash.has(keyHash(`key ${key}`))) byHash.set(keyHash(`key ${key}`), `key ${key++}`);
  const [first, second] = [byHash.get(keyHash(`key ${key}`)), `key ${key}`];
  const stack = new PackStack([
    packOf([
      [first, "1"],
      [second, "2"],
    ]),
  ]);
  expect([stack.text(first), stack.text(second), new PackStack([packOf([[first, "1"]])]).text(second)]).toEqual([
    "1",
    "2",
    null,
  ]);
});

test("finds every key of a large pack, and values larger than the codec's buffer", () => {
  const large = [randomBytes(3 << 20), Buffer.alloc(1 << 20, "x")];
  const keys = Array.from({ length: 20_000 }, (_, index) => `CVE-${index}`);
  const stack = new PackStack([
    packOf([["large 0", large[0]], ["large 1", large[1]], ...keys.map((key) => [key, key])]),
  ]);
  expect(keys.filter((key) => stack.text(key) !== key)).toEqual([]);
  expect(large.map((value, index) => stack.get(`large ${index}`).equals(value))).toEqual([true, true]);
});

test("no flipped byte turns a value into another, or into absence", () => {
  const entries = [
    ["a", "short"],
    ["b", "long ".repeat(100)],
  ];
  const path = packOf(entries, "long");
  const sound = readFileSync(path);
  for (let at = 0; at < sound.length; at++) {
    writeFileSync(
      path,
      sound.map((byte, index) => (index === at ? byte ^ 0x41 : byte)),
    );
    const pack = new PackFile(path);
    expect(() => entries.forEach(([key]) => pack.find(key, keyHash(key))), `byte ${at}`).toThrow(DamagedFile);
    pack.close();
  }
});
