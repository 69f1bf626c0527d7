import { expect, test } from "vitest";
import { semver } from "../../../../domain/matching/versions/semver.js";
import { isSameVersion, rangeContains } from "../../../../domain/policy/vex/versions.js";

test.each([
  ["vers:npm/*", "1.0.0", true],
  ["vers:npm/1.0.0|2.0.0", "2.0.0", true],
  ["vers:npm/1.0.0|2.0.0", "1.5.0", false],
  ["vers:npm/>=1.0.0|<2.0.0", "0.9.0", false],
  ["vers:npm/>=1.0.0|<2.0.0", "1.0.0", true],
  ["vers:npm/>=1.0.0|<2.0.0", "2.0.0", false],
  ["vers:npm/>1.0.0|<=2.0.0", "1.0.0", false],
  ["vers:npm/>1.0.0|<=2.0.0", "2.0.0", true],
  ["vers:npm/ <2.0.0 | >=1.0.0 ", "1.5.0", true],
  ["vers:npm/>=1.0.0|!=1.5.0|<2.0.0", "1.5.0", false],
  ["vers:npm/>=1.0.0|<2.0.0|>=3.0.0", "2.5.0", false],
  ["vers:npm/>=1.0.0|<2.0.0|>=3.0.0", "10.0.0", true],
  ["vers:npm/!=1.0.0", "2.0.0", true],
  ["vers:npm/>=soon", "1.0.0", null],
  ["vers:npm/>=1.0.0", "latest", null],
  ["vers:npm/>=1.0.0,<2.0.0", "3.0.0", null],
  ["vers:npm/|", "1.0.0", null],
  [">=1.0.0", "1.0.0", null],
])("%s contains %s: %s", (range, version, expected) => expect(rangeContains(range, version, semver)).toBe(expected));

test.each([
  ["v1.0.0", "1.0.0", true],
  ["2.0.0+incompatible", "2.0.0", true],
  ["1.0.0+a", "1.0.0+b", false],
  ["1.0.0-rc.1", "1.0.0", false],
  ["main", "next", false],
])("%s is the same version as %s: %s", (a, b, expected) => expect(isSameVersion(a, b, semver)).toBe(expected));
