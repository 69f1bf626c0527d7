import { expect, test } from "vitest";
import { reportsMalware } from "../../../domain/claims/advisory.js";
import { findingsIn, lookUpPackage } from "../../../features/packages/lookup.js";
import { advisory, osvFiles } from "../../support/fixtures.js";
import { Lake } from "../../support/lake.js";
import { entry } from "../../support/packages.js";

const go = (path, fixed) => entry("Go", `example.org/net${path}`, "0", fixed);

test("a Go package with records of its own gets its module's, and a nested module does not", async () => {
  const lake = await Lake.open();
  const shared = advisory("GHSA-both", { affected: [go("", "0.2.0"), go("/http2", "0.2.0"), go("/nested", "0.1.0")] });
  await lake.ingest(osvFiles([shared, advisory("GO-2024-1", { affected: [go("", "0.9.0")] })], "Go"));
  const found = (path) =>
    lake.read((generation) => {
      const context = { generation, now: Date.now() };
      const results = lookUpPackage(context, { ecosystem: "Go", name: `example.org/net${path}`, version: "v0.5.0" });
      return results.flatMap((result) => findingsIn(context, result)).map(({ id }) => id);
    });
  expect([await found("/http2"), await found("/nested")]).toEqual([["GO-2024-1"], []]);
});

test.each([
  ["lodahs is malware", true],
  ["Malware in lodahs", true],
  ["Scanner does not notice that a file is malware", false],
])("the title %s", (title, isMalware) =>
  expect(reportsMalware({ id: "GHSA-1", aliases: [], provider: "forge", title })).toBe(isMalware),
);
