// The order of Gem::Version (https://docs.ruby-lang.org/en/master/Gem/Version.html). Any letter makes a prerelease.
import { compareLists, compareNumbersAboveWords, digits, isDigits, type Scheme } from "./scheme.js";

/** Bundler appends a gem's platform, which is no part of its version. */
const PLATFORM = /-(x86|x64|i[36]86|aarch64|arm|universal|java|jruby|mingw|mswin)[\w.-]*$/;

function withoutTrailingZeros(segments: string[]): string[] {
  return segments.slice(0, segments.findLastIndex((segment) => segment !== "0") + 1);
}

export const rubygems: Scheme<string[]> = {
  name: "RubyGems",
  isRelease: (text) => !text.endsWith(".x"),
  parse(text) {
    if (!/^v?\d[\w.+-]*$/.test(text)) return null;
    const plain = text.replace(/^v/, "").replace(PLATFORM, "").replaceAll("-", ".pre.");
    const segments = (plain.match(/\d+|[a-z]+/gi) ?? []).map((segment) =>
      isDigits(segment) ? digits(segment) : segment,
    );
    const firstWord = segments.findIndex((segment) => !isDigits(segment));
    return firstWord < 0
      ? segments
      : [...withoutTrailingZeros(segments.slice(0, firstWord)), ...segments.slice(firstWord)];
  },
  compare: (a, b) => compareLists(a, b, compareNumbersAboveWords, "0"),
};
