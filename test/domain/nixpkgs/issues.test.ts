import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isCveId } from "../../../domain/claims/ids.js";
import { readIssueContent, rebuildsInLabels } from "../../../domain/nixpkgs/issues.js";
import { ids } from "../../support/fixtures.js";

describe("an issue", () => {
  const link = "[Nixpkgs security tracker issue](https://tracker.example/issues/NIXPKGS-2025-1)";
  const [A, B] = ids(2);
  test.each([
    [
      "Like CVE-2020-1111",
      `- [${A}](u)\r\n- ${link}\n## Description\nSee [CVE-2020-2222](u).\n<details><summary>Affected packages</summary>\n- \`xz\` (5@a, 4@b)\n</details>`,
      { layout: "tracker", cves: [A], attributes: ["xz"] },
    ],
    [
      "Several",
      `${link}\n## [${A}](u) ([NVD](u))\n## [${B}](u)\n## Affected packages\n- \`a.b\` ([pull requests](u))\n  - 1@master\n## Affected package maintainers\n- \`login\``,
      { cves: [A, B], attributes: ["a.b"] },
    ],
    [
      "Vulnerability roundup 93: gtk-doc-2.7.6: 1 advisory",
      `* [x] [${A}](u) CVSSv3=7.8\n## CVE details\nLike CVE-2020-1111`,
      { layout: "roundup", cves: [A], attributes: [], packages: ["gtk-doc"] },
    ],
    [
      "a.b & c: CVE‑2024‑1000",
      "About 1,200 rebuilds: https://github.com/NixOS/nixpkgs/pull/7",
      { layout: "free", cves: [A], packages: ["a.b", "c"], linkedPulls: [7], rebuilds: 1200 },
    ],
    ["xz-5.6.x is trojaned", "", { cves: [], packages: [] }],
  ])("titled %s", (title, body, content) => expect(readIssueContent(title, body, [])).toMatchObject(content));

  test("of overlapping labels takes the narrowest", () =>
    expect(
      rebuildsInLabels(["10.rebuild-linux: 501+", "10.rebuild-linux: 1001-2500", "10.rebuild-darwin: 5001+"]),
    ).toBe(1001));

  test("of any text names only well-formed ids and attributes", () => {
    const text = fc
      .array(
        fc.oneof(fc.string(), fc.constantFrom(link, "\n", "- [", A, "](", "## Affected packages", "- `", "`", ": ")),
        { maxLength: 20 },
      )
      .map((parts) => parts.join(""));
    fc.assert(
      fc.property(text, text, (title, body) => {
        const { cves, packages } = readIssueContent(title, body, []);
        return cves.every(isCveId) && packages.every((name) => /^[\w.+-]+$/.test(name));
      }),
      { seed: 3, numRuns: 500 },
    );
  });
});
