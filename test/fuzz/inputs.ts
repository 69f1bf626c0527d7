// Sound inputs with a few random edits, which reach deeper into a parser than random bytes do.
import fc from "fast-check";

/** FUZZ_RUNS=100000 FUZZ_SEED=7 searches further. */
const FUZZING = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 400) };

export const fuzz = (...args) => fc.assert(fc.asyncProperty(...args), FUZZING);

export const textOf = (pieces, maxLength = 12) =>
  fc
    .array(
      fc.oneof({ arbitrary: fc.constantFrom(...pieces), weight: 12 }, fc.string({ unit: "binary", maxLength: 2 })),
      { maxLength, size: "max" },
    )
    .map((parts) => parts.join(""));

const byteEdit = fc.tuple(
  fc.noBias(fc.nat()),
  fc.nat(4),
  fc.oneof(
    fc.uint8Array({ maxLength: 4 }),
    fc.constantFrom([255, 255, 255, 255], [0, 0, 0, 0], ...Array.from('{}[]"\\,:', (sign) => Buffer.from(sign))),
  ),
  fc.boolean(),
);

export const editedBytes = (sound) =>
  fc.array(byteEdit, { minLength: 1, maxLength: 3 }).map((edits) =>
    edits.reduce((bytes, [position, removed, added, overwrites]) => {
      const at = position % bytes.length;
      return Buffer.concat([
        bytes.subarray(0, at),
        Buffer.from(added),
        bytes.subarray(at + (overwrites ? added.length : removed)),
      ]);
    }, Buffer.from(sound)),
  );

function* placesIn(value) {
  if (typeof value !== "object" || value === null) return;
  for (const key of Object.keys(value)) {
    yield [value, key];
    yield* placesIn(value[key]);
  }
}

const junk = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(undefined, "constructor", "__proto__", "\ud800", "pkg:", "pkg:npm/%", [null], [[]]),
);

/** Some members hold junk, or what stood elsewhere in the document. */
export const editedJson = (sound) =>
  fc
    .array(fc.tuple(fc.noBias(fc.nat()), fc.option(fc.noBias(fc.nat()), { freq: 2 }), junk), {
      minLength: 1,
      maxLength: 3,
    })
    .map((edits) => {
      const document = structuredClone(sound);
      for (const [to, from, value] of edits) {
        const places = [...placesIn(document)];
        const [[target, key], [source, name]] = [to, from ?? 0].map((at) => places[at % places.length]);
        target[key] = structuredClone(from === null ? value : source[name]);
      }
      return JSON.parse(JSON.stringify(document));
    });

/** Null when `work` refused its input in the way that it should. Any other error fails the test. */
export async function unlessRefused(kind, work) {
  try {
    return await work();
  } catch (error) {
    if (error instanceof kind) return null;
    throw error;
  }
}
