import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DiskMap } from "../../buckets/pack/disk-map.js";
import { scratchFolder } from "../support/processes.js";

test("it behaves as a Map, however often it spills, and so does the pack that it writes", () => {
  const folder = scratchFolder();
  let made = 0;
  const scratch = () => join(folder, String(made++));
  const keys = ["a", "b", "c", "d", "e", "é"];
  const steps = fc.array(fc.tuple(fc.constantFrom(...keys), fc.constantFrom(undefined, null, 0, "", "text")), {
    size: "medium",
  });
  fc.assert(
    fc.property(steps, fc.integer({ min: 1, max: 5 }), (changes, entriesInMemory) => {
      const map = new DiskMap(scratch, [], entriesInMemory);
      const model = new Map();
      for (const [key, value] of changes)
        for (const one of [map, model]) {
          if (value === undefined) one.delete(key);
          else one.set(key, value);
        }
      const expectSame = (one) => {
        expect([...one.entries()].sort()).toEqual([...model].sort());
        expect(keys.map((key) => one.get(key))).toEqual(keys.map((key) => model.get(key)));
      };
      expectSame(map);
      const path = scratch();
      map.writeTo(path);
      const reopened = new DiskMap(scratch, [path]);
      expectSame(reopened);
      for (const one of [map, reopened]) one.close();
    }),
    { seed: 1, numRuns: 50 },
  );
});
