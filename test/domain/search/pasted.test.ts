import fc from "fast-check";
import { expect, test } from "vitest";
import { followOfText } from "../../../domain/digest/follows.js";
import { readPasted } from "../../../domain/search/pasted.js";

test.each([
  "cve 2021-44228",
  "CVE_2021_44228",
  "cve2021-44228",
  "2021-44228",
  " (CVE‑2021–44228), ",
  "ＣＶＥ-２０２１-44228",
  "https://nvd.nist.gov/vuln/detail/CVE-2021-44228#range-123",
  "https://www.cve.org/CVERecord?id=CVE-2021-44228&utm_source=mail-2024",
  "nvd.nist.gov/vuln/detail/cve-2021-44228",
  "<https://cve.mitre.org/cgi-bin/cvename.cgi?name=CVE-2021-44228>",
])("%s is a CVE", (text) => expect(readPasted(text)).toEqual({ kind: "cve", id: "CVE-2021-44228" }));

test.each([
  ["https://github.com/o/r/security/advisories/GHSA-JFH8-c2jp-5v3q", { kind: "advisory", id: "GHSA-jfh8-c2jp-5v3q" }],
  ["https://osv.dev/vulnerability/RHSA-2024%3A1234", { kind: "advisory", id: "RHSA-2024:1234" }],
  ["https://rustsec.org/advisories/RUSTSEC-2021-0001.html", { kind: "advisory", id: "RUSTSEC-2021-0001" }],
  ["cwe 079", { kind: "cwe", id: "CWE-79" }],
  ["@scope/widget@1.0.0", { kind: "package", name: "@scope/widget", version: "1.0.0" }],
  ["Django == 3.2", { kind: "package", name: "Django", version: "3.2" }],
  ["org.example:core:1.0", { kind: "package", name: "org.example:core", version: "1.0" }],
  ["bind 1:9.11-2", { kind: "package", name: "bind", version: "1:9.11-2" }],
  ["github.com/gin-gonic/gin@v1.9.0", { kind: "package", name: "github.com/gin-gonic/gin", version: "v1.9.0" }],
  ["https://example.com/news", { kind: "link" }],
  ...["github.com/gin-gonic/gin", "windows 10", "log4j-core", '"use after free"'].map((text) => [
    text,
    { kind: "words", text },
  ]),
])("%s is understood", (text, expected) => expect(readPasted(text)).toMatchObject(expected));

test("a follow that is understood means the same when it is read again", () => {
  const piece = fc.constantFrom(
    "pkg:",
    "npm/",
    "cpe:/a:",
    "CVE-2024-",
    "1234",
    "lodash",
    "@",
    "1.0",
    ",",
    " ",
    "https://",
    "%",
  );
  fc.assert(
    fc.property(fc.array(piece, { minLength: 1, maxLength: 6 }), (pieces) => {
      const follow = followOfText(pieces.join(""));
      if (follow.kind === "cve") expect(followOfText(follow.key)).toEqual(follow);
      if (follow.kind === "package") expect(follow.key).not.toMatch(/[,;]/);
    }),
    { seed: 18, numRuns: 2000 },
  );
});
