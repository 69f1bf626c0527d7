// The corpus's answers for versions, queries and SBOMs.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { knownEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { clientOf } from "../support/api.js";
import { CORPUS, HAS_CORPUS } from "../support/corpus.js";
import { bom } from "../support/packages.js";
import { scratchFolder, serve, vulnlake, vulnlakeJson } from "../support/processes.js";

const filesIn = (folder, ending) =>
  HAS_CORPUS ? readdirSync(join(CORPUS, folder)).filter((name) => name.endsWith(ending)) : [];
const read = (...path) => readFileSync(join(CORPUS, ...path));
const advisoriesOf = ({ findings }) => [...new Set(findings.flatMap(({ advisories }) => advisories))].sort();

describe.skipIf(!HAS_CORPUS)("the corpus's packages (skipped where there is none)", () => {
  const data = scratchFolder();
  let server, api;
  beforeAll(async () => {
    await vulnlakeJson(["ingest", "osv", "kev", "epss", "--data", data, "--mirror", join(CORPUS, "mirror")]);
    server = await serve(["--data", data], { quiet: true });
    api = clientOf(server.url);
  });
  afterAll(() => server?.stop());

  test.each(filesIn("vectors/versions", ".gz"))("%s", (file) => {
    const name = file.split("-")[0];
    const { scheme } = knownEcosystem({ semver: "npm", redhat: "Red Hat" }[name] ?? name);
    const rows = String(gunzipSync(read("vectors/versions", file)))
      .split("\n")
      .filter((row) => row !== "" && !/^(#|\/\/) /.test(row));
    const unordered = [];
    const wrong = rows.filter((row) => {
      const [a, relation, b] = row.split(" ");
      const keys = [a, b].map((text) => scheme.parse(text));
      return keys.includes(null)
        ? void unordered.push(row)
        : "<=>"[Math.sign(scheme.compare(...keys)) + 1] !== relation;
    });
    // apk-tools has no order for what its grammar rejects. Composer reads ALPHA and BETA in any letter case.
    expect(unordered).toHaveLength(file === "alpine-versions.txt.gz" ? 26 : 0);
    expect(wrong).toEqual(
      file === "packagist-versions-generated.txt.gz"
        ? Array(3).fill(expect.stringMatching(/ALPHA.*BETA|BETA.*ALPHA/))
        : [],
    );
  });

  test("every query vector", async () => {
    const { queries, disputed } = JSON.parse(read("vectors/osv-queries.json"));
    const all = [...queries, ...disputed];
    const wrong = [];
    for (const some of [all.slice(0, 1000), all.slice(1000)]) {
      const { results } = (
        await api.post("/v1/querybatch", {
          queries: some.map(({ ecosystem, name, version }) => ({ package: { ecosystem, name }, version })),
        })
      ).body;
      for (const [index, { vulns = [], not_checked }] of results.entries()) {
        const [{ ids, secondCheckIds = ids, ...query }, found] = [some[index], vulns.map(({ id }) => id)];
        const differences = [
          ...found.filter((id) => !secondCheckIds.includes(id)),
          ...secondCheckIds.filter((id) => !found.includes(id)).map((id) => `missing ${id}`),
        ];
        if (differences.length > 0) wrong.push([query.name, not_checked ?? differences.join(" ")]);
      }
    }
    // The oracle compares names exactly. These records spell the same crate or module in another case, or with - for _.
    const respelled = ["github.com/TykTechnologies/tyk-identity-broker", "Deno", "ic-cdk", "ic_cdk", "ic_cdk", "tauri"];
    const [ofRespelled, others] = [true, false].map((wanted) =>
      wrong.filter(([name]) => respelled.includes(name) === wanted),
    );
    expect([all.length, ofRespelled]).toEqual([
      1500,
      respelled.map((name) => [name, expect.stringMatching(/^(GHSA|RUSTSEC)\S+( GHSA\S+)*$/)]),
    ]);
    // The oracle lets a local label escape last_affected, and does not read last_known_affected_version_range.
    // It also puts Composer's 1.5 below 1.5.0, and 2-p1 above 2.0.6, where Composer pads each to four numbers first.
    expect(others).toEqual([
      ["amphp/artax", "GHSA-gm98-g2wf-7c68 GHSA-m6ch-gg5f-wxx3"],
      ["sylius/sylius", "GHSA-7prj-9ccr-hr3q GHSA-v2f9-rv6w-vw8r"],
      ["sylius/sylius", "GHSA-3r8j-pmch-5j2h"],
      ["mei2volpiano", "GHSA-6xm7-3cc5-47f9"],
      ["express-cart", "missing GHSA-hr89-w7p6-pjmq"],
    ]);
  });

  test.each(filesIn("sbom", ".json"))("%s", async (file) => {
    const { summary, components } = (await api.post("/sbom/scan?plan=true", read("sbom", file))).body.data;
    expect([
      summary.affected + summary.noMatch + summary.notChecked,
      components.filter(({ status, reason }) => status === "not_checked" && !reason),
    ]).toEqual([components.length, []]);
    const answer = filesIn("sbom/expected", ".json").find((name) => file.startsWith(`${name.slice(0, -5)}.`));
    if (!answer) return expect(summary.affected + summary.noMatch).toBeGreaterThan(0);
    const expected = JSON.parse(read("sbom/expected", answer));
    const found = Object.fromEntries(
      components
        .filter(({ status }) => status === "affected")
        .map((component) => [component.purl, advisoriesOf(component)]),
    );
    // The expected count takes in the entries that are no packages, and leaves out a CycloneDX document's subject.
    const subjects = file.endsWith(".cdx.json") && JSON.parse(read("sbom", file)).metadata?.component ? 1 : 0;
    expect([summary.components + summary.notPackages - subjects, found]).toEqual([
      expected.components,
      Object.fromEntries(expected.findings.map(({ purl, ids }) => [purl, ids])),
    ]);
  });

  const has = (...ids) => expect.arrayContaining(ids);
  const lacks = (id) => expect.not.arrayContaining([id]);
  const containerd = "pkg:golang/github.com/containerd/containerd@";
  test.each([
    ["pkg:npm/lodash@4.17.20", ["GHSA-29mw-wpgm-hmr9", "GHSA-35jh-r3h4-6jhm"]],
    ["pkg:npm/lodash@4.17.21", []],
    [
      "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1",
      ["GHSA-7rjr-3q55-vv33", "GHSA-8489-44mv-ggj8", "GHSA-jfh8-c2jp-5v3q", "GHSA-p6xc-xr62-6r2g"],
    ],
    ["pkg:maven/org.apache.logging.log4j/log4j-core@2.17.1", []],
    ["pkg:maven/io.netty/netty-handler@4.1.99.Final", ["GHSA-4g8c-wm8x-jfhw"]],
    ["pkg:cargo/time@0.1.43", ["GHSA-wcg3-cvx6-7396", "RUSTSEC-2020-0071"]],
    ["pkg:npm/argo-checkout-template@9.9.9", has("MAL-2022-1084")],
    [
      "pkg:deb/debian/zlib@1:1.2.11.dfsg-2+deb11u1?distro=debian-11",
      ["CVE-2022-37434", "CVE-2023-45853", "DSA-5218-1"],
    ],
    ["pkg:deb/debian/zlib@1:1.2.11.dfsg-2+deb11u2?distro=debian-11", ["CVE-2023-45853"]],
    ["pkg:deb/debian/zlib@1.2.13.dfsg-1?distro=debian-11", Array(13).fill(expect.any(String))],
    ["pkg:apk/alpine/busybox@1.36.1-r29?distro=3.20.3", []],
    ["pkg:apk/alpine/busybox@1.36.1-r29", ["CVE-2023-42364", "CVE-2023-42365"]],
    [
      "pkg:golang/github.com/masterminds/goutils@v1.1.0",
      ["GHSA-3839-6r69-m497", "GHSA-xg2h-wx96-xgxr", "GO-2022-0411"],
    ],
    ["pkg:pypi/jw.util@2.0", ["GHSA-h72c-w3q3-55qq", "PYSEC-2020-341"]],
    ["pkg:pypi/urllib3@1.26.0.post1", Array(9).fill(expect.any(String))],
    ...["Flask_Cors", "flask.cors"].map((name) => [`pkg:pypi/${name}@3.0.8`, has("PYSEC-2020-43")]),
    ["pkg:apk/alpine/busybox@1.36.1-r19?distro=alpine-3.19", lacks("CVE-2023-42363")],
    ["pkg:apk/alpine/busybox@1.36.1-r19?distro=3.20.3", has("CVE-2023-42363", "CVE-2023-42364")],
    ["pkg:deb/debian/libc6@2.36-9+deb12u4?distro=debian-12&upstream=glibc", has("CVE-2024-33599")],
    ["pkg:deb/debian/nss@2:3.87.1-1?distro=debian-12", lacks("CVE-2016-0800")],
    ...[lacks("CVE-2024-4741"), has("CVE-2024-6119")].map((ids) => [
      "pkg:deb/debian/openssl@3.0.14-1~deb12u1?distro=debian-12",
      ids,
    ]),
    ...[lacks("CVE-2024-32002"), has("CVE-2024-50349")].map((ids) => [
      "pkg:deb/debian/git@1:2.39.5-0+deb12u1?distro=debian-12",
      ids,
    ]),
    ...["v1.4.12", "v1.5.9", "v1.6.0"].map((version) => [containerd + version, has("GO-2022-0344")]),
    ...["v1.4.13", "v1.5.10", "v1.6.1"].map((version) => [containerd + version, lacks("GO-2022-0344")]),
    ["pkg:pypi/pillow@10.0.0", has("GHSA-j7hp-h8jx-5ppr")],
    ["pkg:npm/ws@7.1.1", has("GHSA-6fc8-4gx4-v693")],
  ])("%s", async (purl, ids) => {
    const component = await api.data(`/purl/${encodeURIComponent(purl)}`);
    expect([component.status === "not_checked", advisoriesOf(component)]).toEqual([false, ids]);
  });

  test("a fix comes from the range and package that matched", async () => {
    const fixOf = async (version) =>
      (await api.data(`/osv/django?ecosystem=PyPI&version=${version}`)).vulnerabilities.find(
        ({ id }) => id === "GHSA-6c3j-c64m-qhgq",
      ).fixedIn;
    expect([await fixOf("2.2.1"), await fixOf("2.1.8")]).toEqual(["2.2.2", "2.1.9"]);
  });

  test.each([
    ["PYSEC-2023-74", { aliases: ["CVE-2023-32681", "GHSA-j8r2-6x86-q33q"] }],
    [
      "DSA-5343-1",
      { aliases: [], cves: ["CVE-2022-2097", "CVE-2022-4304", "CVE-2022-4450", "CVE-2023-0215", "CVE-2023-0286"] },
    ],
    ["DLA-3008-1", { upstream: ["CVE-2022-1292", "DEBIAN-CVE-2022-1292"], cves: ["CVE-2022-1292"] }],
    ["MAL-2022-1084", { aliases: ["GHSA-vr24-r2pw-238w"] }],
    ["GHSA-57m8-f3v5-hm5m", { withdrawn: "2023-11-01T17:54:21.000Z" }],
  ])("the ids around %s", async (id, facts) => expect(await api.data(`/aliases/${id}`)).toMatchObject(facts));

  test("a package under RLSA-2022:0267 fails the KEV gate through that notice's CVE", async () => {
    const input = JSON.stringify(bom("pkg:rpm/rocky-linux/polkit@0.115-12.el8?distro=rocky-8.5"));
    expect(await vulnlake(["scan", "-", "--data", data, "--fail-on", "kev"], { input })).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/1 in KEV\n +flaws +CVE-2021-4034/),
    });
  });
});
