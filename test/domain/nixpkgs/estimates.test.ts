import { expect, test } from "vitest";
import { fixEstimate, healthOf, rebuildRisk } from "../../../domain/nixpkgs/estimates.js";

test("the estimates follow their formulas", () => {
  expect([rebuildRisk(20_000, "critical", 0.5), rebuildRisk(999, "high", 0.1), rebuildRisk(null, null, null)]).toEqual([
    { tier: "foundation", impactScore: 89, riskScore: 100 },
    { tier: "medium", impactScore: 53, riskScore: 60 },
    { tier: "low", impactScore: 10, riskScore: 0 },
  ]);
  const days = (signals) => fixEstimate({ severity: "low", maintainers: 1, ageDays: 0, ...signals }, 0).estimatedDays;
  expect(
    [
      {},
      { severity: "critical" },
      { severity: "high" },
      { fixAvailable: true },
      { assigned: true },
      { linkedPull: true },
      { maintainers: 0 },
      { maintainers: 2 },
      { ageDays: 61 },
      { comments: 5 },
    ].map(days),
  ).toEqual([30, 12, 18, 12, 15, 7, 60, 24, 39, 24]);
  expect(
    [healthOf(3, 0, null), healthOf(1, 1, null), healthOf(0, 9, 100)].map(({ score, grade }) => [score, grade]),
  ).toEqual([
    [100, "A"],
    [75, "B"],
    [0, "F"],
  ]);
});
