import { expect, test } from "vitest";
import { ByteReader, ByteWriter } from "../../../warehouse/search/bytes.js";

test.each([
  [0, "00"],
  [127, "7f"],
  [128, "8001"],
  [300, "ac02"],
  [16_383, "ff7f"],
  [16_384, "808001"],
  [2 ** 31 - 1, "ffffffff07"],
])("the varint %i is stored as %s", (value, hex) => {
  const writer = new ByteWriter();
  writer.varint(value);
  expect(writer.written.toString("hex")).toBe(hex);
  const reader = new ByteReader(Buffer.from(hex, "hex"));
  expect(reader.varint()).toBe(value);
  expect(reader.at).toBe(hex.length / 2);
});

test("bytes and varints survive the growth of the buffer", () => {
  const pairs = Array.from({ length: 10_000 }, (_, index) => [index % 256, index * index]);
  const writer = new ByteWriter();
  for (const [byte, varint] of pairs) {
    writer.byte(byte);
    writer.varint(varint);
  }
  const reader = new ByteReader(writer.written);
  expect(pairs.map(() => [reader.byte(), reader.varint()])).toEqual(pairs);
  expect(reader.at).toBe(writer.length);
});

test("a reader starts at its offset, and reads zeros past the end", () => {
  const reader = new ByteReader(Uint8Array.of(1, 2, 0x85), 1);
  expect([reader.byte(), reader.varint(), reader.byte()]).toEqual([2, 5, 0]);
});
