import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { knownEcosystem } from "../../../../domain/matching/ecosystems/ecosystems.js";
import { Installed } from "../../../../domain/matching/ranges/bounds.js";
import { describeInterval, intervalsOf } from "../../../../domain/matching/ranges/intervals.js";
import { judgeVersion } from "../../../../domain/matching/ranges/judge.js";

/** Builds a range from events written as `introduced=1.0.0 fixed=2.0.0`. */
function range(events, type = "ECOSYSTEM", lastKnownAffected) {
  return { type, events: events === "" ? [] : events.split(" ").map((event) => event.split("=")), lastKnownAffected };
}

const entry = (ranges, listed = [], more = {}) => ({ stream: null, ranges, versions: listed.join("\n"), ...more });
const judge = (ecosystem, entries, version) =>
  judgeVersion(entries, new Installed(version), knownEcosystem(ecosystem).scheme);

/** Returns the kind of a verdict, or `fixed in X` for an affected version that has a fix. */
function outcome(ecosystem, entries, version) {
  const { kind, interval } = judge(ecosystem, entries, version);
  return interval?.fixed ? `fixed in ${interval.fixed.text}` : kind;
}

describe("events become intervals", () => {
  test.each([
    ["introduced=0", "*"],
    ["introduced=1.0.0", ">=1.0.0"],
    ["introduced=0 fixed=1.0.0", "<1.0.0"],
    ["introduced=1.0.0 fixed=1.4.2 introduced=2.0.0 last_affected=2.1.0", ">=1.0.0, <1.4.2 | >=2.0.0, <=2.1.0"],
    ["fixed=1.5.10 introduced=0 fixed=1.4.13 introduced=1.5.0", "<1.4.13 | >=1.5.0, <1.5.10"],
    ["introduced=2.0.0 introduced=1.0.0 fixed=2.0.0 fixed=3.0.0", ">=1.0.0, <2.0.0 | >=2.0.0, <3.0.0"],
    ["last_affected=1.0.0 introduced=1.0.0", ">=1.0.0, <=1.0.0"],
    ["introduced=1.0.0 introduced=2.0.0 fixed=3.0.0", ">=1.0.0, <3.0.0"],
    ["introduced=1.0.0 fixed=2.0.0 fixed=3.0.0", ">=1.0.0, <2.0.0"],
    ["introduced=3.0.0 fixed=soon introduced=1.0.0", ">=3.0.0, <soon | >=1.0.0"],
  ])("%s gives %s", (events, expected) => {
    const intervals = intervalsOf(entry([range(events)]), knownEcosystem("npm").scheme);
    expect(intervals.map(describeInterval).join(" | ")).toBe(expected);
  });
});

describe("one range", () => {
  const TWO_INTERVALS = "introduced=1.0.0 fixed=1.4.2 introduced=2.0.0 last_affected=2.1.0";

  test.each([
    ["npm", TWO_INTERVALS, "0.9.9", "clear"],
    ["npm", TWO_INTERVALS, "1.0.0-rc.1", "clear"],
    ["npm", TWO_INTERVALS, "1.0.0", "fixed in 1.4.2"],
    ["npm", TWO_INTERVALS, "1.4.1", "fixed in 1.4.2"],
    ["npm", TWO_INTERVALS, "1.4.2-rc.1", "fixed in 1.4.2"],
    ["npm", TWO_INTERVALS, "1.4.2", "clear"],
    ["npm", TWO_INTERVALS, "2.1.0", "affected"],
    ["npm", TWO_INTERVALS, "2.1.0+build", "affected"],
    ["npm", TWO_INTERVALS, "2.1.1", "clear"],
    ["npm", TWO_INTERVALS, "latest", "undecided"],
    ["npm", TWO_INTERVALS, "^3.0.0", "undecided"],
    ["npm", TWO_INTERVALS, "", "undecided"],
    ["npm", "introduced=0 fixed=1.0.0", "0.0.0-0", "fixed in 1.0.0"],
    ["npm", "introduced=0", "nonsense", "affected"],
    ["npm", "introduced=0", "", "affected"],
    ["npm", "fixed=1.5.10 introduced=0 fixed=1.4.13 introduced=1.5.0", "1.4.13", "clear"],
    ["npm", "fixed=1.5.10 introduced=0 fixed=1.4.13 introduced=1.5.0", "1.5.9", "fixed in 1.5.10"],
    ["npm", "introduced=2.0.0 introduced=1.0.0 fixed=2.0.0 fixed=3.0.0", "2.0.0", "fixed in 3.0.0"],
    ["npm", "fixed=1.0.0 introduced=1.0.0", "1.0.0", "clear"],
    ["npm", "fixed=1.0.0 introduced=1.0.0", "2.0.0", "clear"],
    ["npm", "fixed=1.0.0", "2.0.0", "undecided"],
    ["npm", "", "2.0.0", "undecided"],
    ["npm", "introduced=1.0.0 limit=2.0.0", "1.9.0", "affected"],
    ["npm", "introduced=1.0.0 limit=2.0.0", "2.0.0", "clear"],
    ["npm", "introduced=1.0.0 limit=2.0.0 limit=3.0.0", "2.5.0", "affected"],
    ["npm", "introduced=1.0.0 limit=2.0.0 limit=*", "9.0.0", "affected"],
    ["npm", "introduced=1.0.0 limit=soon", "9.0.0", "affected"],
    ["npm", "introduced=0 fixed=soon", "1.0.0", "undecided"],
    ["npm", "introduced=2.0.0 fixed=soon", "1.0.0", "clear"],
    ["npm", "introduced=later fixed=2.0.0", "1.0.0", "undecided"],
    ["npm", "introduced=later fixed=2.0.0", "2.0.0", "clear"],
    ["npm", "introduced=0 last_affected=2.x", "2.9.0", "undecided"],
    ["npm", "introduced=0 last_affected=2.x", "3.0.0", "clear"],
    ["npm", "introduced=0 fixed=3f786850e387550fdab836ed7e6dc881de23001b", "9.0.0", "undecided"],
    ["PyPI", "introduced=0 fixed=0.8.3vendor7", "0.8.2", "fixed in 0.8.3vendor7"],
    ["PyPI", "introduced=0 fixed=0.8.3vendor7", "0.8.3", "undecided"],
    ["PyPI", "introduced=0 fixed=0.8.3vendor7", "0.9", "clear"],
    ["PyPI", "introduced=0 fixed=2019-09-12", "3.0", "undecided"],
    ["PyPI", "introduced=0 last_affected=2.5.1", "2.5.1+cpu", "affected"],
    ["PyPI", "introduced=0 fixed=2.5.1+patch2", "2.5.1+patch1", "fixed in 2.5.1+patch2"],
    ["Maven", "introduced=0 fixed=RELEASE", "1.0", "undecided"],
    ["Maven", "introduced=0 fixed=v2.1", "2.0", "fixed in v2.1"],
    ["Maven", "introduced=1.0 fixed=2.1", "r09", "undecided"],
    ["Debian", "introduced=0 fixed=1:1.0-1", "9.0-1", "fixed in 1:1.0-1"],
    ["Debian", "introduced=0 fixed=1.0-1", "1.0-1~deb12u1", "fixed in 1.0-1"],
    ["FreeBSD", "introduced=0 fixed=2.0.0", "3.0.0", "undecided"],
    ["FreeBSD", "introduced=0", "3.0.0", "affected"],
  ])("in %s, [%s] gives %j the verdict: %s", (ecosystem, events, version, expected) => {
    expect(outcome(ecosystem, [entry([range(events)])], version)).toBe(expected);
  });

  test.each([
    ["PyPI", "SEMVER", "2.0.0-1", "fixed in 2.0.0"],
    ["PyPI", "ECOSYSTEM", "2.0.0-1", "clear"],
    ["Go", "SEMVER", "go1.21rc2", "fixed in 2.0.0"],
    ["Kubernetes", "SEMVER", "v1.0.0", "fixed in 2.0.0"],
    ["npm", "CALENDAR", "3.0.0", "undecided"],
    ["npm", "GIT", "3.0.0", "undecided"],
  ])("in %s, a %s range up to 2.0.0 gives %s the verdict: %s", (ecosystem, type, version, expected) => {
    expect(outcome(ecosystem, [entry([range("introduced=0 fixed=2.0.0", type)])], version)).toBe(expected);
  });

  test.each([
    ["introduced=0", "< 2.0.0", "1.9.0", "affected"],
    ["introduced=0", "< 2.0.0", "2.0.0", "clear"],
    ["introduced=0", "<= 2.0.0", "2.0.0", "affected"],
    ["introduced=0", "about 2", "9.0.0", "affected"],
    ["introduced=3.0.0", "< 2.0.0", "9.0.0", "affected"],
    ["introduced=0 fixed=3.0.0", "< 2.0.0", "2.5.0", "fixed in 3.0.0"],
  ])("[%s], last known affected %s, gives %s the verdict: %s", (events, lastKnown, version, expected) => {
    expect(outcome("npm", [entry([range(events, "ECOSYSTEM", lastKnown)])], version)).toBe(expected);
  });

  test("disjoint intervals in any order of events contain exactly the versions between their bounds", () => {
    const bounds = fc.uniqueArray(fc.integer({ min: 1, max: 12 }), { minLength: 1, maxLength: 6 });
    const drawn = bounds.chain((majors) => {
      const sorted = majors.toSorted((a, b) => a - b);
      const events = sorted.map((major, at) => `${at % 2 ? "fixed" : "introduced"}=${major}.0.0`);
      return fc.tuple(fc.constant(majors), fc.shuffledSubarray(events, { minLength: events.length }));
    });
    fc.assert(
      fc.property(drawn, fc.nat(13), ([majors, events], major) => {
        const boundsPassed = majors.filter((bound) => bound <= major).length;
        const { kind } = judge("npm", [entry([range(events.join(" "))])], `${major}.0.0`);
        expect(kind).toBe(boundsPassed % 2 ? "affected" : "clear");
      }),
      { seed: 5, numRuns: 400 },
    );
  });
});

describe("several ranges and lists", () => {
  const below = (fix) => range(`introduced=0 fixed=${fix}`);
  const commits = () => range("introduced=0 fixed=abc123", "GIT");

  test.each([
    ["commits and a range", "1.0.0", "fixed in 2.0.0", [entry([commits(), below("2.0.0")])]],
    ["commits and a range", "2.0.0", "clear", [entry([commits(), below("2.0.0")])]],
    ["commits and the list v1.0.0", "1.0", "affected", [entry([commits()], ["v1.0.0"])]],
    ["commits and the list v1.0.0", "1.1", "undecided", [entry([commits()], ["v1.0.0"])]],
    ["ranges up to 2, 10 and 3", "1.0", "fixed in 10", [entry([below("2"), below("10")]), entry([below("3")])]],
    ["ranges up to 2 and soon", "1.0", "fixed in 2", [entry([below("soon"), below("2")])]],
    ["ranges up to 2 and soon", "3.0", "undecided", [entry([below("2"), below("soon")])]],
    ["a range up to 2 and the list 3.0", "3.0.0", "affected", [entry([below("2")], ["3.0"])]],
    ["a range up to 2 and the list 3.0", "3.0+cpu", "affected", [entry([below("2")], ["3.0"])]],
    ["a range up to 2 and the list 13.0", "3.0", "clear", [entry([below("2")], ["13.0"])]],
    ["a malformed entry up to 2", "1.0", "fixed in 2", [entry([below("2")], [], { malformed: true })]],
    ["a malformed entry up to 2", "3.0", "undecided", [entry([below("2")], [], { malformed: true })]],
    ["the list 1.0rc1", "1.0.0.RC1", "affected", [entry([], ["1.0rc1"])]],
    ["the list 1.0", "1.1", "clear", [entry([], ["1.0"])]],
    ["the list 1.0", "main", "undecided", [entry([], ["1.0"])]],
    ["the list 1.0", "", "undecided", [entry([], ["1.0"])]],
    ["the list nightly", "nightly", "affected", [entry([], ["nightly"])]],
    ["no ranges and no list", "1.0", "undecided", [entry([])]],
  ])("in PyPI, an advisory with %s gives %j the verdict: %s", (_title, version, expected, entries) => {
    expect(outcome("PyPI", entries, version)).toBe(expected);
  });

  test("a version inside two of three entries is reported with those two", () => {
    const entries = [entry([below("2")]), entry([below("1")]), entry([below("3")])];
    expect(judge("PyPI", entries, "1.5").entries).toEqual([entries[0], entries[2]]);
  });

  test.each([
    ["only commits", true, [commits()]],
    ["a range without a start", true, [range("fixed=2")]],
    ["a bound that is a word", false, [below("soon")]],
  ])("%s is undecided for every version: %s", (_title, forEveryVersion, ranges) => {
    expect(judge("PyPI", [entry(ranges)], "1.0")).toMatchObject({ kind: "undecided", forEveryVersion });
  });
});

describe("a version and a bound that are spelt differently", () => {
  test.each([
    ["Packagist", "introduced=6.4.0 fixed=6.4.5", "6.4", "fixed in 6.4.5"],
    ["Packagist", "introduced=0 last_affected=6.4", "6.4.0", "affected"],
    ["Packagist", "introduced=6.4.0 fixed=6.4.5", "6.4.0+build5", "fixed in 6.4.5"],
    ["Packagist", "introduced=0 fixed=6.4.0", "6.4", "clear"],
    ["Maven", "introduced=9.0.0-M1 fixed=9.0.0-M10", "9.0.0.M5", "fixed in 9.0.0-M10"],
    ["Maven", "introduced=9.0.0.M1 fixed=9.0.1", "9.0.0-M5", "fixed in 9.0.1"],
    ["Maven", "introduced=0 fixed=5.0.0.RC1", "5.0.0-RC2", "clear"],
  ])("in %s, [%s] and %s give %s", (ecosystem, events, version, expected) => {
    expect(outcome(ecosystem, [entry([range(events)])], version)).toBe(expected);
  });
});

test.each([
  ["introduced=1.0.0 last_affected=1.0.0 introduced=1.0.0 fixed=2.0.0", "1.5.0", "fixed in 2.0.0"],
  ["introduced=1.0.0 fixed=3.0.0 introduced=2.0.0 fixed=4.0.0", "3.5.0", "fixed in 4.0.0"],
  ["introduced=1.0.0 fixed=3.0.0 introduced=2.0.0 fixed=4.0.0", "2.5.0", "fixed in 4.0.0"],
  ["introduced=1.0.0 fixed=3.0.0 introduced=2.0.0 fixed=4.0.0", "4.0.0", "clear"],
])("the overlapping intervals [%s] and %s give %s", (events, version, expected) => {
  expect(outcome("npm", [entry([range(events)])], version)).toBe(expected);
});

test("a listed prerelease outside the ranges is found in another spelling", () => {
  expect(outcome("PyPI", [entry([range("introduced=0 fixed=2")], ["3.0rc1"])], "3.0.0rc1")).toBe("affected");
});

test("without a version order, a list clears other versions and no other text", () => {
  const verdicts = ["13", "14", "latest"].map((version) => outcome("Android", [entry([], ["13"])], version));
  expect(verdicts).toEqual(["affected", "clear", "undecided"]);
});

test("a stated fix is not affected by a list that has another spelling of it", () => {
  const entries = [entry([range("introduced=0 fixed=1.2.0")], ["v1.1.4", "v1.2"])];
  expect(["1.2.0", "v1.2.0", "v1.2"].map((version) => outcome("Packagist", entries, version))).toEqual([
    "clear",
    "clear",
    "affected",
  ]);
});
