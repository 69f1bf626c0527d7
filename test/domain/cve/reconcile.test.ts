import { describe, expect, test } from "vitest";
import { mentionsOf } from "../../../domain/cve/evidence.js";
import { reconcile } from "../../../domain/cve/reconcile.js";
import { readCveRecord } from "../../../sources/cvelist/record.js";
import { readKevEntry } from "../../../sources/kev/record.js";
import { readNvdRecord } from "../../../sources/nvd/record.js";
import { readOsvRecord } from "../../../sources/osv/record.js";
import { ADP, advisory, cve, kev, nvd, rejected } from "../../support/fixtures.js";

const ID = "CVE-2024-1000";
const WITHDRAWN = "2024-05-01T00:00:00Z";
const ghsa = (fields = {}) => advisory("GHSA-aaaa-aaaa-aaaa", { aliases: [ID], ...fields });
const pysec = (fields = {}) => advisory("PYSEC-2024-1", { aliases: [ID], ...fields });

function verdict({ cvelist, nvd, kev, advisories = [], announced = false }) {
  return reconcile({
    id: ID,
    cvelist: cvelist ? readCveRecord(cvelist) : null,
    nvd: nvd ? readNvdRecord(nvd) : null,
    kev: kev ? readKevEntry(kev) : null,
    mentions: mentionsOf(ID, advisories.map(readOsvRecord)),
    announced,
  });
}

describe("whose score counts", () => {
  const adp = cve(ID, { adp: { score: 3.7 } });
  test.each([
    ["the CNA's before NVD's", { cvelist: cve(ID, { score: 5.3 }), nvd: nvd(ID, { score: 9.8 }) }, "cna", 5.3],
    [
      "NVD's before forge's",
      { cvelist: adp, nvd: nvd(ID, { score: 9.8 }), advisories: [ghsa({ score: 7.5 })] },
      "nvd",
      9.8,
    ],
    ["forge's before adp's", { cvelist: adp, advisories: [ghsa({ score: 7.5 })] }, "forge", 7.5],
    ["adp's before OSV's", { cvelist: adp, advisories: [pysec({ score: 9.8 })] }, "adp", 3.7],
    ["OSV's when there is no other", { cvelist: cve(ID), advisories: [pysec({ score: 9.8 })] }, "osv", 9.8],
    ["the CNA's, when NVD relays it as Primary", { nvd: nvd(ID, { score: 7.5, by: "psirt@example.com" }) }, "cna", 7.5],
    ["adp's, when NVD relays it", { cvelist: cve(ID), nvd: nvd(ID, { score: 7.5, by: ADP }) }, "adp", 7.5],
    [
      "the CNA's own copy before a relayed one",
      { cvelist: cve(ID, { score: 3.7 }), nvd: nvd(ID, { score: 9.8, by: "psirt@example.com" }) },
      "cna",
      3.7,
    ],
    [
      "not a withdrawn advisory's",
      { cvelist: cve(ID), advisories: [ghsa({ score: 9.8, withdrawn: WITHDRAWN })] },
      null,
      null,
    ],
    [
      "not that of a notice for several CVEs",
      { advisories: [advisory("RHSA-2024:1", { score: 9.8, upstream: [ID, "CVE-2024-2000"] })] },
      null,
      null,
    ],
  ])("%s", (_, evidence, cvssSource, cvssScore) => expect(verdict(evidence)).toMatchObject({ cvssSource, cvssScore }));

  test("within one author the newest version wins, and all are reported", () => {
    const metrics = [
      { cvssV2_0: { baseScore: 10 } },
      { cvssV3_0: { baseScore: 9 } },
      { cvssV4_0: { baseScore: 2.1 } },
      { cvssV3_1: { baseScore: 5 } },
    ];
    const { scores, severity } = verdict({ cvelist: cve(ID, { cna: { metrics } }) });
    expect([severity, ...scores.map(({ version }) => version)]).toEqual(["low", "4.0", "3.1", "3.0", "2.0"]);
  });

  test("an advisory's rating in words stands in for a missing score", () => {
    expect(verdict({ advisories: [ghsa({ database_specific: { severity: "MODERATE" } })] })).toMatchObject({
      severity: "medium",
      cvssScore: null,
    });
  });
});

describe("the adp container", () => {
  test("a severity that differs from the CNA's is a conflict", () => {
    expect(verdict({ cvelist: cve(ID, { score: 9.8, adp: { score: 7.5 } }) }).conflicts).toEqual([
      { field: "severity", source: "adp", chosen: ["critical"], stated: ["high"] },
    ]);
  });

  test.each([
    ["fills a gap", undefined, [{ id: "CWE-22", sources: ["adp"] }], []],
    ["corroborates", "CWE-22", [{ id: "CWE-22", sources: ["cna", "adp"] }], []],
    [
      "is not merged when it disagrees",
      "CWE-200",
      [{ id: "CWE-200", sources: ["cna"] }],
      [{ field: "cwe", chosen: ["CWE-200"], stated: ["CWE-22"] }],
    ],
  ])("its weakness %s", (_, cwe, cwes, conflicts) => {
    expect(verdict({ cvelist: cve(ID, { cwe, adp: { cwe: "CWE-22" } }) })).toMatchObject({ cwes, conflicts });
  });

  test("is found by its provider, and its SSVC values are folded", () => {
    const options = [{ Exploitation: "PoC" }, { Automatable: "No" }, { "Technical Impact": "Total" }];
    const record = cve(ID, { adp: { metrics: [{ other: { type: "ssvc", content: { options } } }] } });
    record.containers.adp.unshift({
      providerMetadata: { shortName: "another-ADP" },
      metrics: [{ cvssV3_1: { baseScore: 9.8 } }],
    });
    expect(verdict({ cvelist: record })).toMatchObject({
      cvssScore: null,
      ssvc: { exploitation: "poc", automatable: "no", technicalImpact: "total" },
    });
  });
});

describe("rejection", () => {
  test("leaves the notice and no score, whatever the others say", () => {
    const cvelist = rejected(ID, `${ID} duplicates CVE-2023-4863.`);
    expect(verdict({ cvelist, nvd: nvd(ID, { score: 9.8 }), advisories: [ghsa({ score: 9.8 })] })).toMatchObject({
      description: `${ID} duplicates CVE-2023-4863.`,
      severity: "unknown",
      cvssScore: null,
      rejection: { date: "2024-06-02T00:00:00.000Z", consultIds: ["CVE-2023-4863"] },
    });
  });

  test("a stated successor wins over the ids in the prose", () => {
    const cvelist = rejected(ID, "Not to be confused with CVE-2020-1111.", { replacedBy: ["CVE-2024-2000"] });
    expect(verdict({ cvelist }).rejection.consultIds).toEqual(["CVE-2024-2000"]);
  });
});

test.each([
  ["rejected", { cvelist: rejected(ID), announced: true }],
  ["published", { cvelist: cve(ID), announced: true, advisories: [ghsa({ withdrawn: WITHDRAWN })] }],
  ["awaiting_ingest", { announced: true, nvd: nvd(ID) }],
  ["withdrawn", { advisories: [ghsa({ withdrawn: WITHDRAWN })] }],
  ["partial", { advisories: [ghsa({ withdrawn: WITHDRAWN }), pysec()] }],
  ["partial", { kev: kev(ID) }],
  ["partial", { advisories: [advisory("DSA-1-1", { related: [ID] })] }],
  [undefined, { advisories: [advisory("DSA-1-1")] }],
])("availability %s, case %#", (availability, evidence) => expect(verdict(evidence)?.availability).toBe(availability));

test("only aliases join ids", () => {
  const advisories = [
    ghsa({ aliases: [ID, "PYSEC-2024-9"] }),
    advisory("DSA-1-1", { related: [ID] }),
    advisory("DEBIAN-1", { upstream: [ID] }),
  ];
  expect(verdict({ advisories }).aliases).toEqual(["GHSA-aaaa-aaaa-aaaa", "PYSEC-2024-9"]);
});

test("a record without a publication date gets none from elsewhere", () => {
  expect(
    verdict({ cvelist: cve(ID, { metadata: { datePublished: undefined } }), nvd: nvd(ID) }).publishedAt,
  ).toBeNull();
});
