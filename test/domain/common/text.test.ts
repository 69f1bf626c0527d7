import { describe, expect, test } from "vitest";
import { decodeText, printable } from "../../../domain/common/text.js";

describe("text", () => {
  const text = '{"é":"😀"}';
  test.each([
    ["UTF-8 with a mark", Buffer.from(`\ufeff${text}`)],
    ["UTF-16 LE", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["UTF-16 BE", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
    ["UTF-16 without a mark", Buffer.from(text, "utf16le")],
  ])("%s decodes like plain UTF-8", (_, bytes) => expect(decodeText(bytes)).toBe(text));

  test("a terminal is given nothing to obey", () => expect(printable("a\x1b[2J\r\nb\u202ec")).toBe("a [2J b c"));
});
