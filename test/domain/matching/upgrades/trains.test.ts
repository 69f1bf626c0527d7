import fc from "fast-check";
import { expect, test } from "vitest";
import { knownEcosystem } from "../../../../domain/matching/ecosystems/ecosystems.js";
import { findingsOf } from "../../../../domain/matching/findings.js";
import { match } from "../../../../domain/matching/matcher.js";
import { byPackage } from "../../../../domain/matching/package-advisory.js";
import { clearVersionFinder } from "../../../../domain/matching/upgrades/fixes.js";
import { planUpgrades } from "../../../../domain/matching/upgrades/trains.js";
import { Upgrades } from "../../../../domain/matching/upgrades/upgrade.js";
import { readOsvRecord } from "../../../../sources/osv/record.js";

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
    { seed: 5, numRuns: 400 },
  );
  expect(upgrades).toBeGreaterThan(40);
});
