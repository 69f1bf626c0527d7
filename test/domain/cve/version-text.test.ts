import { expect, test } from "vitest";
import { affected, recordOf, shown } from "./examples.js";

test.each([
  ["4.0.0-4.4.9", [">=4.0.0, <=4.4.9"]],
  ["before version egs-1.09", ["<1.09"]],
  ["All releases prior to Release 24", ["<24"]],
  ["5.1.5 and after", [">=5.1.5"]],
  ["100 & prior", ["<=100"]],
  ["Fixed in Widget 1.1.1j (Affected 1.1.1-1.1.1i)", [">=1.1.1, <1.1.1j"]],
  ["15.4.2 HF 1 and previous versions", []],
  ["Dec-2024 Release in Android 12, 13", []],
  [">= 3.0.0, 3.5.0", []],
  [">= 0.11.0, < 0.6.10", []],
])("the text %s is read as %j", (text, ranges) => {
  expect(shown({ cvelist: recordOf({ versions: [affected(text)] }) })).toMatchObject([{ ranges }]);
});
