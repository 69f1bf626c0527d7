import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ECOSYSTEMS, knownEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { parsePurl } from "../../domain/matching/ecosystems/purl.js";
import { queryOfPurl } from "../../domain/matching/ecosystems/query.js";
import { findingsOf } from "../../domain/matching/findings.js";
import { match } from "../../domain/matching/matcher.js";
import { byPackage } from "../../domain/matching/package-advisory.js";
import { Installed } from "../../domain/matching/ranges/bounds.js";
import { judgeVersion } from "../../domain/matching/ranges/judge.js";
import { clearVersionFinder } from "../../domain/matching/upgrades/fixes.js";
import { planUpgrades } from "../../domain/matching/upgrades/trains.js";
import { Upgrades } from "../../domain/matching/upgrades/upgrade.js";
import { readOsvRecord } from "../../sources/osv/record.js";

const seeded = { seed: 5, numRuns: 400 };
const schemeOf = (ecosystem) => knownEcosystem(ecosystem).scheme;

describe("version order", () => {
  test.each([
    [
      "npm",
      "1.0.0-2 1.0.0-10 1.0.0-alpha 1.0.0-alpha.1 1.0.0 1.0.10 99999999999999999998.0.0 99999999999999999999.0.0",
    ],
    ["Go", "v0.0.0-20200101000000-abcdef go1.21rc2 go1.21.0 v1.21.1 v2.0.0+incompatible"],
    ["PyPI", "1.0.dev1 1.0a1.dev1 1.0a1 1.0b2 1.0rc1 1.0 1.0+local 1.0.post1.dev1 1.0.post1 1.1 1!0.1"],
    ["Maven", "1.0-alpha-1 1.0-beta9 1.0-M1 1.0-rc1 1.0-SNAPSHOT 1.0.Final 1.0-sp1 1.0-1 1.0.1 1.10"],
    ["RubyGems", "1.0.a 1.0.0.rc1 1.0 1.0.1-x86_64-linux 1.0.10"],
    ["NuGet", "1.0.0-ALPHA 1.0.0-beta 1.0 1.0.0.1"],
    ["Packagist", "1.0.0-dev 1.0.0-ALPHA2 1.0.0-beta1 v1.0.0-RC1 1.0.0 1.0.0-p1 1.0.1"],
    ["Pub", "1.0.0-dev 1.0.0 1.0.0+1 1.0.0+2"],
    ["Bitnami", "1.2.3-rc.1 1.2.3 1.2.3-2 1.2.3-10 1.2.4"],
    ["CRAN", "0.9 0.9-1 0.75"],
    ["Debian", "3.0.14-1~deb12u1 3.0.14-1~deb12u2 3.0.14-1 3.0.14-1+b1 3.0.14a-1 3.13 2:3.8-1"],
    ["Alpine", "1.2_rc1-r0 1.2-r0 1.2-r9 1.2-r10 1.2_p1-r0 1.2a-r0 1.2.1-r0"],
    ["Red Hat", "1.0~rc1-1 1.0-1.el8 1.0-1.el8_5.1 1.0-2.el8 1.0^git1-1 1.0a-1 1.0.1-1 1:0.1-1"],
  ])("%s: %s", (ecosystem, ascending) => {
    const scheme = schemeOf(ecosystem);
    const keys = ascending.split(" ").map((text) => new Installed(text).keyIn(scheme));
    for (const [i, a] of keys.entries())
      for (const [j, b] of keys.entries())
        expect(Math.sign(scheme.compare(a, b)) + 0, `${i} against ${j}`).toBe(Math.sign(i - j));
  });

  test.each([
    ["npm", "^1.2.3"],
    ["npm", "1.2.x"],
    ["npm", "latest"],
    ["npm", "1234abc"],
    ["Go", "(devel)"],
    ["PyPI", "unknown"],
    ["Maven", "${project.version}"],
    ["Maven", "[1.0,2.0)"],
    ["Packagist", "dev-main"],
    ["Packagist", "2.x-dev"],
    ["Debian", "1".repeat(300)],
  ])("in %s, %s is no release", (ecosystem, text) => expect(new Installed(text).keyIn(schemeOf(ecosystem))).toBeNull());

  test.each([...new Set(ECOSYSTEMS.flatMap(({ scheme }) => scheme ?? []))].map((scheme) => [scheme.name, scheme]))(
    "%s is a total order, and takes any text",
    (name, scheme) => {
      const pieces = ["0", "1", "10", "2", "a", "rc", "dev", "_p", "~", "+b", "-r", "-", ".", ".", ".", "1:"];
      // Maven's own order has cycles where one version has a dot before a qualifier and another a hyphen.
      const word =
        name === "Maven" ? fc.constantFrom(".0", ".1", ".10", "-rc1", "-2", "-jre") : fc.constantFrom(...pieces);
      const key = fc
        .array(word, { maxLength: 5 })
        .map((parts) => scheme.parse(`1${parts.join("")}`))
        .filter((parsed) => parsed !== null);
      const sign = (a, b) => Math.sign(scheme.compare(a, b)) + 0;
      fc.assert(
        fc.property(key, key, key, fc.string(), (a, b, c, junk) => {
          scheme.parse(junk);
          expect(sign(a, b) + sign(b, a)).toBe(0);
          if (sign(a, b) <= 0 && sign(b, c) <= 0) expect(sign(a, c)).toBeLessThanOrEqual(0);
        }),
        seeded,
      );
    },
  );
});

describe("ranges", () => {
  const range = (events, type = "SEMVER") => ({ type, events: events.split(" ").map((event) => event.split("=")) });
  const verdict = (ranges, version, versions = "") =>
    judgeVersion([{ stream: null, ranges, versions }], new Installed(version), schemeOf("npm"));
  const fixOf = ({ kind, interval }) => (kind === "affected" ? (interval?.fixed?.text ?? null) : kind !== "clear");

  test.each([
    [
      "fixed=1.5.10 introduced=0 fixed=1.4.13 introduced=1.5.0",
      { "1.4.12": "1.4.13", "1.4.13": false, "1.5.9": "1.5.10", "1.5.10": false, "0.0.0-0": "1.4.13" },
    ],
    ["introduced=1.0.0 last_affected=1.2.0", { "0.9.0": false, "1.2.0": null, "1.2.1": false }],
    ["introduced=2.0.0 introduced=1.0.0 fixed=2.0.0 fixed=3.0.0", { "1.5.0": "2.0.0", "2.0.0": "3.0.0" }],
    ["fixed=1.0.0 introduced=1.0.0", { "1.0.0": false, "2.0.0": false }],
    ["introduced=1.0.0 limit=2.0.0", { "1.9.0": null, "2.0.0": false }],
    ["introduced=0", { nonsense: null }],
  ])("%s gives these fixes", (events, expected) => {
    const outcomes = Object.keys(expected)
      .map((version) => verdict([range(events)], version))
      .map(fixOf);
    expect(outcomes).toEqual(Object.values(expected));
  });

  test("commits are skipped for the next range, and alone cannot be judged", () => {
    const commits = range("introduced=0 fixed=abc123", "GIT");
    const outcomes = [
      verdict([commits, range("introduced=0 fixed=2.0.0")], "1.0.0"),
      verdict([commits, range("introduced=0 fixed=2.0.0")], "2.0.0"),
      verdict([commits], "1.0.0"),
      verdict([commits], "1.0", "v1.0.0"),
    ];
    expect(outcomes.map(({ kind }) => kind)).toEqual(["affected", "clear", "undecided", "affected"]);
  });

  test.each([
    ["npm", "introduced=0 fixed=soon", "1.0.0", "undecided"],
    ["npm", "introduced=0 fixed=1.0.0", "main", "undecided"],
    ["npm", "introduced=later fixed=2.0.0", "1.0.0", "undecided"],
    ["npm", "introduced=later fixed=2.0.0", "2.0.0", "clear"],
    ["PyPI", "introduced=0 fixed=0.8.3vendor7", "0.8.2", "affected"],
    ["PyPI", "introduced=0 fixed=0.8.3vendor7", "0.8.3", "undecided"],
    ["PyPI", "introduced=0 fixed=0.8.3vendor7", "0.9", "clear"],
    ["PyPI", "introduced=0 fixed=2019-09-12", "3.0", "undecided"],
    ["PyPI", "introduced=0 last_affected=2.5.1", "2.5.1+cpu", "affected"],
    ["PyPI", "introduced=0 fixed=2.5.1+patch2", "2.5.1+patch1", "affected"],
    ["Maven", "introduced=0 fixed=RELEASE", "1.0", "undecided"],
    ["Maven", "introduced=0 fixed=v2.1", "2.0", "affected"],
  ])("in %s, %s holds %s as %s", (ecosystem, events, version, kind) => {
    const entries = [{ stream: null, ranges: [range(events, "ECOSYSTEM")], versions: "" }];
    expect(judgeVersion(entries, new Installed(version), schemeOf(ecosystem)).kind).toBe(kind);
  });
});

test.each([
  ["pkg:npm/@babel/core@7.0.0#packages/core", {}, "@babel/core 7.0.0"],
  ["pkg:maven/org.x/y@1.0?type=jar", {}, "org.x:y 1.0"],
  ["pkg:golang/github.com/a/b@v2.0.0#v2", {}, "github.com/a/b/v2 v2.0.0"],
  ["pkg:golang/github.com/a/b@v1.0.0#sub", {}, "github.com/a/b/sub v1.0.0, github.com/a/b v1.0.0"],
  ["pkg:pypi/flask", { version: "1.0" }, "flask 1.0"],
  ["pkg:deb/debian/libc6@2.36-9+b1?upstream=glibc@2.36-9+deb12u4", {}, "glibc 2.36-9+deb12u4"],
  ["pkg:deb/debian/zlib1g@1.2.11-2?epoch=1&upstream=zlib", {}, "zlib 1:1.2.11-2"],
  ["pkg:deb/debian/bsdutils@1%3A2.36-8", { source: { name: "util-linux", version: "2.36-8" } }, "util-linux 2.36-8"],
  [
    "pkg:rpm/rocky/bind-libs@9.11-16.el8?epoch=32&upstream=bind-9.11-16.el8.src.rpm",
    {},
    "bind 32:9.11-16.el8, bind-libs 32:9.11-16.el8",
  ],
  ["pkg:rpm/redhat/bind-libs@9.11-16.el8", { version: "32:9.11-16.el8" }, "bind-libs 32:9.11-16.el8"],
])("%s is looked up by its proper names", (purl, hints, names) => {
  expect(
    queryOfPurl(parsePurl(purl), hints)
      .names.map(({ name, version }) => `${name} ${version}`)
      .join(", "),
  ).toBe(names);
});

test("after an upgrade plan is applied, only the findings that it called unfixable are left", () => {
  const version = fc.tuple(fc.nat(3), fc.nat(2)).map(([major, minor]) => `${major}.${minor}.1`);
  const events = fc
    .uniqueArray(version, { minLength: 1, maxLength: 4 })
    .chain((bounds) =>
      fc
        .constantFrom("fixed", "fixed", "last_affected")
        .map((end) => bounds.sort().map((bound, index) => ({ [index % 2 ? end : "introduced"]: bound }))),
    );
  const records = fc.array(fc.tuple(events, fc.nat(5)), { minLength: 1, maxLength: 5 });
  let upgrades = 0;
  fc.assert(
    fc.property(records, version, (drawn, installed) => {
      const affected = (list) => [
        { package: { ecosystem: "npm", name: "p" }, ranges: [{ type: "SEMVER", events: list }] },
      ];
      const advisories = drawn.map(([list, cve], index) =>
        byPackage(readOsvRecord({ id: `A-${index}`, aliases: [`CVE-2024-100${cve}`], affected: affected(list) })).get(
          "npm/p",
        ),
      );
      const ecosystem = knownEcosystem("npm");
      const candidates = advisories.map((advisory) => ({ advisory, entries: advisory.entries }));
      const selection = { ecosystem, name: "p", version: installed, candidates, extendedSupport: [] };
      const facts = { factsOf: () => ({ severity: "unknown", epss: null }), kevKnown: false };
      const scan = (at) => findingsOf(match(selection, at).hits, ecosystem, facts, clearVersionFinder(selection));
      const before = scan(installed);
      const [{ target, clears, unfixable, crossesMajor }] = planUpgrades([
        new Upgrades(selection, before, () => true),
      ]).values();
      for (const { lowestClearVersion } of before)
        expect(lowestClearVersion === null ? [] : scan(lowestClearVersion)).toEqual([]);
      const after = scan(target ?? installed);
      expect(after.flatMap(({ cves }) => cves).sort()).toEqual(
        before
          .filter(({ id }) => unfixable.some((left) => left.id === id))
          .flatMap(({ cves }) => cves)
          .sort(),
      );
      expect(clears.length + unfixable.length).toBe(before.length);
      const fixes = drawn
        .flatMap(([list]) => list.flatMap((event) => event.fixed ?? []))
        .filter((fix) => fix > installed)
        .sort();
      const lowestClean = fixes.find((fix) => scan(fix).length === 0);
      if (before.length > 0 && lowestClean)
        expect([target, crossesMajor]).toEqual([lowestClean, lowestClean[0] !== installed[0]]);
      upgrades += Number(target !== null);
    }),
    seeded,
  );
  expect(upgrades).toBeGreaterThan(40);
});
