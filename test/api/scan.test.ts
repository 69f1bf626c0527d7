// POST /scan, GET /cpe, and the components that only CVE records can judge.
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { EXAMPLES } from "../features/scans/examples.js";
import { CYCLONEDX_XML, SPDX_TAG_VALUE } from "../features/scans/sboms.js";
import { startApi } from "../support/api.js";
import { advisory, cve, cveFiles, nvd, nvdFiles, osvFiles, rejected } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { bom, entry, packageLake } from "../support/packages.js";

const lake = await packageLake();
const REQUIREMENTS = { path: "requirements.txt", content: "flask-cors==2.0\nsix\n" };
const affected = ({ components }) => components.filter(({ findings }) => findings.length > 0).map(({ name }) => name);

test("files come as JSON, as a form or by themselves, and the gate's verdict is in a header", async () => {
  const api = await startApi(lake);
  const form = new FormData();
  form.append("file", new Blob([REQUIREMENTS.content]), REQUIREMENTS.path);
  const answers = [
    await api.post("/scan", { files: [REQUIREMENTS] }),
    await api.ask("POST", "/scan", { body: form }),
    await api.post("/scan?filename=requirements.txt", REQUIREMENTS.content),
  ];
  for (const { body, headers } of answers) {
    expect([affected(body.data), headers["x-vulnlake-exit-code"]]).toEqual([["flask-cors"], "1"]);
    expect(body.data.components[0].locations).toEqual([{ path: "requirements.txt", line: 1 }]);
  }
  const lenient = [
    await api.post("/scan?failOn=high,kev", { files: [REQUIREMENTS] }),
    await api.post("/scan", { policy: { failOn: ["high"] }, files: [REQUIREMENTS] }),
  ];
  expect(lenient.map(({ body }) => body.data.gate.exitCode)).toEqual([0, 0]);
});

test.each([
  ["table", /^text\/plain/, /run {4}pip install flask-cors==2.1.9/],
  ["markdown", /^text\/markdown/, /^## Vulnlake: Failed/],
])("the answer can be a %s", async (format, type, content) => {
  const { text, headers } = await (await startApi(lake)).post(`/scan?format=${format}`, { files: [REQUIREMENTS] });
  expect([headers["content-type"], text]).toEqual([expect.stringMatching(type), expect.stringMatching(content)]);
});

test.each([
  ["sarif", "runs"],
  ["cyclonedx", "vulnerabilities"],
  ["openvex", "statements"],
])("the answer can be %s", async (format, member) => {
  const { url } = await startApi(lake);
  const response = await fetch(`${url}/api/v1/scan?format=${format}`, { method: "POST", body: REQUIREMENTS.content });
  expect((await response.json())[member]).toHaveLength(1);
});

test.each([
  [400, { files: [{ path: "a" }] }, /needs a "path"/],
  [400, { files: [REQUIREMENTS, REQUIREMENTS] }, /Two files have the path/],
  [400, { files: [REQUIREMENTS], polcy: {} }, /unknown member "polcy"/],
  [400, { files: [REQUIREMENTS], omit: "test" }, /"omit" must be "dev"/],
  [422, { files: [{ path: "a.json", content: "{}" }] }, /a.json: This is JSON without/],
  [413, gzipSync(Buffer.alloc(65 << 20, " ")), /unpacks to more than 64 MiB/],
])("a bad request gets %i", async (status, body, message) => {
  const answer = await (await startApi(lake)).post("/scan", body);
  expect([answer.status, answer.body.error]).toEqual([status, expect.stringMatching(message)]);
});

test("the /sbom routes take every form of an SBOM, and no lock file", async () => {
  const api = await startApi(lake);
  for (const body of [CYCLONEDX_XML, gzipSync(SPDX_TAG_VALUE)])
    expect((await api.post("/sbom/scan", body)).body.data.components[0]).toMatchObject({
      name: "jquery",
      direct: false,
      dependencyPath: ["a@1.0.0", "jquery@1.0.0"],
    });
  for (const body of [{ nodes: {}, root: "root", version: 7 }, EXAMPLES["npm 3"].files["package-lock.json"]])
    expect((await api.post("/sbom/scan", body)).status).toBe(422);
});

const [OLD, ON_WINDOWS, BY_CNA, GONE] = ["CVE-2024-2000", "CVE-2024-2001", "CVE-2024-2002", "CVE-2024-2003"];
const below = (versionEndExcluding) => ({
  cpeMatch: [{ vulnerable: true, criteria: "cpe:2.3:a:acme:widget:*:*:*:*:*:*:*:*", versionEndExcluding }],
});
const WINDOWS = "cpe:2.3:o:microsoft:windows:-:*:*:*:*:*:*:*";
const withNodes = (id, ...nodes) => ({ ...nvd(id), configurations: [{ operator: "AND", nodes }] });
const widget = (version) => `cpe:2.3:a:acme:widget:${version}`;

const products = await Lake.open();
await products.ingest({
  ...cveFiles([
    cve(OLD, { score: 9.8, cna: { affected: [] } }),
    cve(BY_CNA, {
      metadata: { datePublished: "2024-05-01T00:00:00" },
      cna: {
        affected: [
          {
            vendor: "Acme",
            product: "Widget",
            defaultStatus: "unaffected",
            versions: [{ version: "1.5", lessThan: "2.2", status: "affected" }],
          },
        ],
      },
    }),
    rejected(GONE),
  ]),
  ...nvdFiles([
    withNodes(OLD, below("2.0")),
    withNodes(ON_WINDOWS, below("3.0"), { cpeMatch: [{ vulnerable: false, criteria: WINDOWS }] }),
    withNodes(GONE, below("9.0")),
  ]),
  ...osvFiles([advisory("DEBIAN-1", { affected: [entry("Debian:12", "other", "0", "2")] })], "Debian"),
  ...osvFiles(
    [advisory("GHSA-act", { affected: [entry("GitHub Actions", "org/tool", "0", "2.1.0")] })],
    "GitHub Actions",
  ),
  ...osvFiles([advisory("OSEC-1", { affected: [entry("opam", "cohttp", "0", "5.0~beta")] })], "opam"),
});

const outcomeOf = ({ status, reasonKind, findings }) =>
  [status, reasonKind, ...findings.map(({ id }) => id)].filter(Boolean).join(" ");

test.each([
  [widget("1.0"), `affected undecided ${OLD}`],
  [`${widget("2.5")}`, "not_checked undecided"],
  [`${widget("2.5")}?platform=${WINDOWS}`, `affected ${ON_WINDOWS}`],
  [`${widget("2.5")}?platform=cpe:/o:debian:debian_linux:12`, "no_match"],
  ["cpe:/a:acme:widget:3.0", "no_match"],
  [widget("*"), "not_checked no_version"],
  [widget("abcdef0123"), "not_checked invalid_version"],
  ["cpe:2.3:a:acme:gadget:1.0", "not_checked unknown_product"],
])("GET /cpe/%s", async (path, outcome) => {
  expect(outcomeOf(await (await startApi(products)).data(`/cpe/${path}`))).toBe(outcome);
});

test("a finding by CPE says so, and its advice passes the flaws of the first fix", async () => {
  const api = await startApi(products);
  const { findings, undecided } = await api.data(`/cpe/${widget("1.0")}`);
  expect(findings).toMatchObject([
    { matchedBy: "cpe", severity: "critical", fixedIn: "2.0", lowestClearVersion: "2.2" },
  ]);
  expect(undecided).toEqual([{ id: ON_WINDOWS, reason: "it depends on the platform (windows)" }]);
  expect((await api.get("/cpe/widget")).status).toBe(400);
});

test.each([
  [undefined, `affected undecided ${OLD}`],
  ["pkg:generic/widget@1.0", `affected undecided ${OLD}`],
  ["pkg:deb/debian/widget@1.0?distro=debian-12&upstream=widgets", "no_match"],
  ["pkg:deb/widget@1.0", "not_checked unidentified"],
  ["pkg:rpm/fedora/widget@1.0", `affected unsupported ${OLD}`],
  ["pkg:npm/widget@1.0.0", "not_checked not_loaded"],
])("a CPE beside the purl %s gives: %s", async (purl, outcome) => {
  const sbom = bom({ type: "library", name: "widget", version: "1.0", purl, cpe: widget("*") });
  const { components } = (await (await startApi(products)).post("/sbom/scan", sbom)).body.data;
  expect(outcomeOf(components[0])).toBe(outcome);
});

test("a scan of the past leaves out the CVEs that were published later", async () => {
  const sbom = bom({ type: "library", name: "widget", cpe: widget("1.6") });
  const api = await startApi(products);
  const idsOn = async (date) =>
    (await api.post("/scan", { sbom, date })).body.data.components[0].findings.map(({ id }) => id);
  expect([await idsOn("2024-04-01"), await idsOn("2024-05-02")]).toEqual([[OLD], [OLD, BY_CNA]]);
});

test("the warehouse lists each author's products", async () => {
  expect(await products.sql("SELECT cve_id, author, vendor, cpe, fixed_in FROM cve_products ORDER BY 1")).toEqual([
    { cve_id: OLD, author: "nvd", vendor: "acme", cpe: "acme:widget", fixed_in: ["2.0"] },
    { cve_id: ON_WINDOWS, author: "nvd", vendor: "acme", cpe: "acme:widget", fixed_in: ["3.0"] },
    { cve_id: BY_CNA, author: "cna", vendor: "Acme", cpe: null, fixed_in: ["2.2"] },
  ]);
});

test.each([
  ["pkg:githubactions/org/tool@v2.0.5", "affected GHSA-act"],
  ["pkg:githubactions/Org/Tool/lint@v1", "affected GHSA-act"],
  ["pkg:githubactions/org/tool@v2", "not_checked undecided"],
  ["pkg:githubactions/org/tool@v3", "no_match"],
  ["pkg:github/org/tool@v1", "not_checked unsupported"],
  ["pkg:opam/cohttp@5.0~alpha", "affected OSEC-1"],
  ["pkg:opam/cohttp@5.0", "no_match"],
  ["pkg:conan/zlib@1.3", "not_checked unsupported"],
])("%s is %s", async (purl, outcome) => {
  expect(outcomeOf(await (await startApi(products)).data(`/purl/${encodeURIComponent(purl)}`))).toBe(outcome);
});

test("a packager's suffix does not clear an affected version, and a feed that never loaded is a doubt", async () => {
  const lake = await Lake.open();
  const affected = [
    {
      vendor: "Acme",
      product: "Widget",
      defaultStatus: "unaffected",
      versions: [{ version: "5.6.1", status: "affected" }],
    },
  ];
  const files = { ...cveFiles([cve(OLD, { cna: { affected } })]), ...nvdFiles([nvd(OLD)]) };
  const outcomes = async (...versions) => {
    const api = await startApi(lake);
    return Promise.all(versions.map(async (version) => outcomeOf(await api.data(`/cpe/${widget(version)}`))));
  };
  await lake.ingest(files);
  expect(await outcomes("5.6.1", "5.6.1-r0", "5.6.2-1")).toEqual([
    `affected ${OLD}`,
    "not_checked undecided",
    "no_match",
  ]);
  const brokenYear = Object.fromEntries(Object.keys(nvdFiles([], "2023")).map((path) => [path, "broken"]));
  await lake.ingest({ ...files, ...brokenYear });
  expect(await outcomes("5.6.2")).toEqual(["not_checked not_loaded"]);
});
