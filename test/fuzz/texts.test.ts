import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { cveIdsIn } from "../../domain/claims/ids.js";
import { describeRanges, readRanges } from "../../domain/cve/ranges.js";
import { ECOSYSTEMS } from "../../domain/matching/ecosystems/ecosystems.js";
import { Installed, releaseKey } from "../../domain/matching/ranges/bounds.js";
import { judgeVersion } from "../../domain/matching/ranges/judge.js";
import { readIssueContent } from "../../domain/nixpkgs/issues.js";
import { VERDICTS } from "../../domain/nixpkgs/packages.js";
import { rangeJudge } from "../../domain/nixpkgs/verdict.js";
import { readCveRecord } from "../../sources/cvelist/record.js";
import { startApi } from "../support/api.js";
import { cve } from "../support/fixtures.js";
import { bom, packageLake, POLKIT, WIDGET } from "../support/packages.js";
import { editedJson, fuzz, textOf } from "./inputs.js";

const version = textOf(
  "0 1 1 2 10 007 . . . - _ + ~ ^ : ! v a b rc alpha dev post p r final sp git * 99999999999999999999".split(" "),
  7,
);
const SCHEMES = [...new Set(ECOSYSTEMS.map(({ scheme }) => scheme).filter(Boolean))];

describe.each(SCHEMES)("$name", (scheme) => {
  const nearly = fc.tuple(fc.constantFrom("", "1.", "1.0", "1.0.0", "1.0.0-"), version).map((parts) => parts.join(""));

  test("any text is placed or refused, and two places agree on their order", () =>
    fuzz(nearly, nearly, async (...texts) => {
      const [a, b] = texts.map((text) => scheme.parse(text));

      if (a === null || b === null) return;
      expect([
        scheme.compare(a, scheme.parse(texts[0])) + 0,
        Math.sign(scheme.compare(a, b)) + Math.sign(scheme.compare(b, a)) + 0,
      ]).toEqual([0, 0]);
    }));

  test("a range is clear only of a version outside it, whatever its bounds are", () =>
    fuzz(nearly, nearly, nearly, fc.constantFrom("fixed", "last_affected"), async (from, to, installed, end) => {
      const events = [
        ["introduced", from],
        [end, to],
      ];
      const { kind } = judgeVersion(
        [{ stream: null, versions: "", ranges: [{ type: "ECOSYSTEM", events }] }],
        new Installed(installed),
        scheme,
      );
      if (kind !== "clear") return;
      const [own, low, high] = [installed, from, to].map((text) => releaseKey(text, scheme));
      expect(own).not.toBeNull();
      // A bound outside the grammar is read by its leading numbers, which the table in matching.test.ts covers.
      const isNumberedAlike = [from, to].every((bound) => /^\d/.test(bound) === /^\d/.test(installed));
      if (high === null || (from !== "0" && low === null) || !isNumberedAlike) return;
      const against = (bound) => (scheme.compareToBound ?? scheme.compare)(own, bound);
      const beyond = end === "fixed" ? against(high) >= 0 : against(high) > 0;
      expect(beyond || (from !== "0" && against(low) < 0)).toBe(true);
    }));
});

test("a CVE's versions in prose become spans without an error", () => {
  const prose = textOf([
    "<",
    "<=",
    ">=",
    "=",
    "1.2",
    "2.*",
    "x",
    ",",
    " ",
    " ",
    "before ",
    " through ",
    " and earlier",
    "-",
    "v3",
    "all",
    "n/a",
    "(",
    ")",
  ]);
  return fuzz(prose, fc.option(prose), version, async (text, lessThan, own) => {
    const affected = [{ product: "Widget", versions: [{ version: text, lessThan, status: "affected" }] }];
    const [product] = readCveRecord(cve("CVE-2024-1000", { cna: { affected } })).affected;
    const ranges = readRanges([product]);
    expect(ranges ? describeRanges(ranges).join() : "").not.toMatch(/undefined|\[object/);
    expect(VERDICTS).toContain(rangeJudge([[product]])(own).status);
  });
});

test("an issue names only CVEs that stand in it, however its lines end", () => {
  const pieces = [
    "[Nixpkgs security tracker issue](",
    "\n",
    "\n",
    "- [",
    "## [",
    "CVE-2024-1000",
    "cve-2024-1001",
    "](",
    "## Affected packages",
    "<summary>",
    "</details>",
    "- `",
    "`",
    "widget",
    ": ",
    "Vulnerability roundup 1: ",
    "1,2 rebuilds",
  ];
  return fuzz(textOf(pieces), textOf(pieces, 30), async (title, body) => {
    const content = readIssueContent(title, body, []);
    expect(cveIdsIn(`${title} ${body}`)).toEqual(expect.arrayContaining(content.cves));
    expect(content.rebuilds).not.toBeNaN();
    expect(readIssueContent(title, body.replace(/\r?\n/g, "\r\n"), [])).toEqual(content);
  });
});

describe("through the API", () => {
  let lake;
  beforeAll(async () => (lake = await packageLake()));

  test("any search is answered or refused", async () => {
    const api = await startApi(lake);
    const query = textOf([
      '"',
      "“",
      " ",
      " ",
      "*",
      "-",
      "widget",
      "wid",
      "CVE-2024-1000",
      "GHSA-",
      "é",
      "İ",
      "ﬁ",
      "\\",
      "%",
      "'",
      "=",
      "#",
      "\0",
      "\n",
    ]);
    await fuzz(query, fc.constantFrom("relevance", "date", "severity"), async (text, sort) => {
      const { status } = await fetch(`${api.url}/api/v1/search?sort=${sort}&q=${encodeURIComponent(text)}`, {
        method: "HEAD",
      });
      expect([200, 400]).toContain(status);
    });
  });

  const packages = [WIDGET, POLKIT, "pkg:deb/debian/libc6@2.31-1?upstream=glibc"];
  const properties = [{ name: "aquasecurity:trivy:SrcName", value: "glibc" }];
  test.each(
    Object.entries({
      CycloneDX: {
        ...bom(),
        metadata: {
          component: {
            name: "app",
            components: [
              {
                type: "operating-system",
                name: "debian",
                version: "11",
                properties,
                components: bom(...packages).components,
              },
            ],
          },
        },
        vulnerabilities: [
          { id: "GHSA-crit", analysis: { state: "not_affected" }, affects: [{ ref: `ref ${WIDGET}` }] },
        ],
      },
      "SPDX 2": {
        spdxVersion: "SPDX-2.3",
        documentDescribes: ["app"],
        packages: packages.map((referenceLocator) => ({
          SPDXID: "app",
          sourceInfo: "built package from: glibc 2.31",
          externalRefs: [{ referenceType: "purl", referenceLocator }],
        })),
      },
      "SPDX 3": {
        "@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld",
        "@graph": [
          { rootElement: ["app"] },
          ...packages.map((software_packageUrl) => ({ type: "software_Package", spdxId: "app", software_packageUrl })),
        ],
      },
    }),
  )("any edit of %s is scanned or refused", async (_, sound) => {
    const api = await startApi(lake);
    const post = (path, document) =>
      fetch(`${api.url}/api/v1${path}`, { method: "POST", body: JSON.stringify(document) }).then(async (response) => [
        response.status,
        await response.text(),
      ]);
    expect((await post("/sbom/scan", sound))[1]).toContain("GHSA-crit");
    await fuzz(editedJson(sound), fc.constantFrom("/sbom/scan", "/remediation/plan"), async (document, path) => {
      const [status, text] = await post(path, document);
      expect([200, 400, 422], text).toContain(status);
    });
  });
});
