// The orders of versions that are plain lists of numbers. In these, 1.0 is lower than 1.0.0.
import { compareDigits, compareLists, digits, type Scheme } from "./scheme.js";

function numeric(name: string, shape: RegExp): Scheme<string[]> {
  return {
    name,
    parse: (text) => (shape.test(text) ? text.split(/[.-]/).map(digits) : null),
    isRelease: () => true,
    compare: (a, b) => compareLists(a, b, compareDigits),
  };
}

export const cran = numeric("CRAN", /^\d+([.-]\d+)*$/);
export const hackage = numeric("Hackage", /^\d+(\.\d+)*$/);
