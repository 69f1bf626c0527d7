import { describe, expect, test } from "vitest";
import { startApi } from "../support/api.js";
import { utf16 } from "../support/fixtures.js";
import { bom, EXPLOITED, openVex, OTHER, packageLake, POLKIT, REJECTED, WIDGET } from "../support/packages.js";

const lake = await packageLake();
const start = (settings = {}) => startApi(lake, settings);
const outcome = ({ status, reason, findings }) =>
  status === "affected" ? findings.map(({ id, fixedIn }) => `${id} ${fixedIn}`).join() : (reason ?? status);

describe("GET /purl", () => {
  test.each([
    ["pkg:pypi/FLASK.cors@2.2.1", "GHSA-both 2.2.2"],
    ["pkg:pypi/flask_cors@2.1.8", "GHSA-both 2.1.9"],
    ["pkg:pypi/flask-cors@2.1.9", "no_match"],
    [WIDGET, "GHSA-crit 2.1.0"],
    ["pkg:npm/left@1.0.0", "no_match"],
    ["pkg:npm/evil", "MAL-2024-1 null"],
    ["pkg:deb/debian/libc6@2.36-9+deb12u4?distro=debian-12.5&upstream=glibc", "DEBIAN-1 2.36-9+deb12u7"],
    ["pkg:deb/debian/glibc@2.36-9?distro=bullseye", "no_match"],
    ["pkg:deb/debian/glibc@2.36-9?distro=debian-99", /no Debian advisory data exists for the release/],
    ["pkg:rpm/redhat/bind-libs@9.11-16.el8?epoch=32&distro=rhel-8.10", "RHSA-2024:1 32:9.11-17.el8"],
    ["pkg:rpm/redhat/bind-libs@9.11-17.el8?epoch=32&distro=rhel-8.10", "no_match"],
    ["pkg:rpm/redhat/bind-libs@9.11-16.el8?epoch=32", /by product and release, and none is given/],
    ["pkg:rpm/centos/bind@1-1", /no advisory data exists for pkg:rpm\/centos/],
    ["pkg:cargo/time@0.1.0", /crates.io advisories have not been loaded/],
    ["pkg:npm/jquery@latest", /is not a valid SemVer version/],
    ["pkg:npm/jquery", /no version/],
  ])("%s, raw or encoded", async (purl, expected) => {
    const api = await start();
    for (const path of [purl, encodeURIComponent(purl)])
      expect(outcome(await api.data(`/purl/${path}`))).toMatch(expected);
  });

  test("one finding stands for an alias group, and outlives a rejected alias", async () => {
    const { findings } = await (await start()).data(`/purl/${WIDGET}`);
    expect(findings).toMatchObject([
      { advisories: ["GHSA-crit", "TWIN-1"], cves: [REJECTED], severity: "critical", kev: false },
    ]);
  });

  test("a notice takes its CVEs' KEV listing, highest EPSS and severity", async () => {
    expect((await (await start()).data(`/purl/${POLKIT}`)).findings).toMatchObject([
      { cves: [EXPLOITED, OTHER], kev: true, epss: 0.9, severity: "high" },
    ]);
  });
});

const ids = (list) => list.map(({ id }) => id);

test.each([
  ["/osv/time?ecosystem=cargo", 503],
  ["/osv/time?ecosystem=nonsense", 422],
  ["/purl/lodash", 400],
  ["/graph/stats", 503],
])("GET %s answers %i", async (path, status) => {
  const api = await start();
  expect((await api.get(path)).status).toBe(status);
});

test("/osv with a scoped name and a version lists the advisories that affect that version", async () => {
  const api = await start();
  expect(ids((await api.data("/osv/@scope/widget?ecosystem=npm&version=2.0.0")).vulnerabilities)).toEqual(["TWIN-1"]);
});

test("/osv with only a name lists advisories by ecosystem, for any version", async () => {
  const api = await start();
  expect(await api.data("/osv/flask.cors")).toMatchObject({
    ecosystem: "all",
    version: "any",
    vulnerabilities: { PyPI: [{ id: "GHSA-both" }] },
  });
});

test("/osv with an unknown name lists nothing", async () => {
  const api = await start();
  expect((await api.data("/osv/nothing")).vulnerabilities).toEqual({});
});

test("/osv with a branch name for a version is not checked", async () => {
  const api = await start();
  expect((await api.data("/osv/jquery?version=main")).status).toBe("not_checked");
});

test("/osv with the fixed version of a Debian package finds no match", async () => {
  const api = await start();
  expect((await api.data("/osv/glibc?ecosystem=Debian:12&version=2.36-9+deb12u7")).status).toBe("no_match");
});

test("/vulns with an encoded scoped name matches with high confidence", async () => {
  const api = await start();
  expect(await api.data("/vulns/%40scope%2Fwidget?version=1.0.0")).toMatchObject({
    matches: [{ cve: REJECTED, confidence: "high", source: "forge", fixedIn: "2.1.0" }],
    osvMatches: { npm: 2 },
  });
});

test("/vulns with a Maven artifact but no group matches with medium confidence", async () => {
  const api = await start();
  expect((await api.data("/vulns/core?version=1.0")).matches).toMatchObject([
    { package: "org.example:core", confidence: "medium" },
  ]);
});

test("/search/package with a Maven artifact finds its advisory", async () => {
  const api = await start();
  expect(ids((await api.data("/search/package/core")).results)).toEqual(["GHSA-java"]);
});

test("/package/:name/history lists every advisory of the package", async () => {
  const api = await start();
  expect(ids((await api.data("/package/@scope/widget/history")).vulnerabilities)).toEqual(["GHSA-crit", "TWIN-1"]);
});

test("/graph/package/:name/vulns lists the package's CVEs", async () => {
  const api = await start();
  expect((await api.data("/graph/package/@scope/widget/vulns?ecosystem=npm")).cves).toEqual([REJECTED]);
});

test("/packages/index lists jquery, and leaves out a package whose only advisory was withdrawn", async () => {
  const api = await start();
  const { packages } = (await api.get("/packages/index")).body;
  expect([packages.includes("jquery"), packages.includes("left")]).toEqual([true, false]);
});

test("/osv-details finds a withdrawn advisory by its id in any letter case", async () => {
  const api = await start();
  expect((await api.data("/osv-details/ghsa-GONE")).withdrawn).toBe("2024-05-01T00:00:00Z");
});

test("/aliases of an advisory lists its CVE and the other advisory of that CVE", async () => {
  const api = await start();
  expect(await api.data("/aliases/twin-1")).toMatchObject({
    id: "TWIN-1",
    aliases: [REJECTED, "GHSA-crit"],
    cves: [REJECTED],
    truncated: false,
  });
});

test("/aliases of a distribution's notice lists its CVEs, but not as aliases", async () => {
  const api = await start();
  expect(await api.data("/aliases/RLSA-2024:1")).toMatchObject({ aliases: [], cves: [EXPLOITED, OTHER] });
});

test("/aliases of a CVE lists the notices that name it, but not as aliases", async () => {
  const api = await start();
  expect(await api.data(`/aliases/${OTHER}`)).toMatchObject({ aliases: [], namedBy: ["DEBIAN-1", "RLSA-2024:1"] });
});

test("/aliases of an unknown id answers 404", async () => {
  const api = await start();
  expect((await api.get("/aliases/GHSA-none")).status).toBe(404);
});

describe("SBOM scans", () => {
  const clean = bom("pkg:github/example/tool@1.0", "pkg:npm/jquery@9.0.0", WIDGET, POLKIT, "pkg:npm/evil@1.0.0");
  const text = JSON.stringify(clean);
  const scan = async (api, body, path = "/sbom/scan") => (await api.post(path, body)).body.data;

  test("account for every component, most urgent first, however the file was saved or wrapped", async () => {
    const api = await start();
    const expected = await scan(api, clean);
    expect(expected.components.map(({ name, status }) => `${name} ${status}`)).toEqual([
      "evil affected",
      "polkit-libs affected",
      "@scope/widget affected",
      "tool not_checked",
      "jquery no_match",
    ]);
    const statement = { _type: "https://in-toto.io/Statement/v1", predicate: clean };
    const signed = {
      payloadType: "application/vnd.in-toto+json",
      payload: Buffer.from(JSON.stringify(statement)).toString("base64"),
    };
    const nested = {
      ...clean,
      components: [
        { ...clean.components[0], components: clean.components.slice(1).map((one) => ({ ...one, components: null })) },
      ],
    };
    for (const body of [
      `\ufeff${text}`,
      utf16(text),
      utf16(text).swap16(),
      { sbom: clean },
      statement,
      signed,
      nested,
    ]) {
      expect((await scan(api, body, "/sbom")).components).toEqual(expected.components);
    }
    expect((await scan(api, { ...clean, components: null })).summary.components).toBe(0);
  });

  test("find the source package and release wherever a generator puts them", async () => {
    const api = await start();
    const purl = "pkg:deb/debian/libc6@2.36-9";
    const properties = [
      { name: "aquasecurity:trivy:SrcName", value: "glibc" },
      { name: "aquasecurity:trivy:SrcVersion", value: "2.36" },
      { name: "aquasecurity:trivy:SrcRelease", value: "9" },
    ];
    const documents = [
      {
        ...clean,
        components: [
          { purl, properties },
          { type: "operating-system", name: "debian", version: "12.5" },
        ],
      },
      {
        spdxVersion: "SPDX-2.3",
        packages: [
          {
            sourceInfo: "built package from: glibc 2.36-9",
            externalRefs: [{ referenceType: "purl", referenceLocator: `${purl}?distro=debian-12` }],
          },
        ],
      },
      {
        "@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld",
        "@graph": [
          {
            type: "software_Package",
            externalIdentifier: [
              { externalIdentifierType: "packageUrl", identifier: `${purl}?distro=bookworm&upstream=glibc` },
            ],
          },
        ],
      },
    ];
    for (const document of documents) {
      expect((await scan(api, document)).components[0]).toMatchObject({
        ecosystem: "Debian:12",
        checkedAs: { name: "glibc", version: "2.36-9" },
        status: "affected",
      });
    }
  });

  test("name what is sent instead of an SBOM, and each limit", async () => {
    const api = await start();
    for (const [body, status, message] of [
      ["<html></html>", 422, "HTML"],
      ['{"lockfileVersion": 3, "packages": {}}', 422, "a lock file"],
      ["[[package]]\nname = 'a'", 422, "a lock file"],
      [{ ...clean, specVersion: "2.0" }, 422, "version 2.0 is not supported"],
      [{ sbom: clean, vex: {} }, 422, "neither OpenVEX nor CycloneDX"],
      [{ ...clean, components: {} }, 400, "must be a list"],
      [text.slice(0, -9), 400, "not valid JSON"],
      ["", 400, "empty"],
      ["[".repeat(1_000_000), 413, "nested more than 200"],
    ]) {
      expect(await api.post("/sbom/scan", body)).toMatchObject({
        status,
        body: { error: expect.stringContaining(message) },
      });
    }
    const open = await start({ limits: "public" });
    for (const body of [bom(...Array(101).fill(WIDGET)), " ".repeat(6 << 20)]) {
      expect(await open.post("/sbom/scan", body)).toMatchObject({
        status: 413,
        body: { error: expect.stringContaining("--limits public") },
      });
    }
  });

  test("let other requests through while a large one runs", async () => {
    const api = await start();
    const state = { scanning: true, answered: 0 };
    const large = api
      .post("/sbom/scan", bom(...Array.from({ length: 30_000 }, (_, index) => `pkg:npm/p${index}@1.0.0`)))
      .finally(() => (state.scanning = false));
    while (state.scanning) state.answered += Number((await api.get("/version")).status === 200);
    expect([(await large).body.data.summary.noMatch, state.answered > 20]).toEqual([30_000, true]);
  });

  test("are marked by VEX, only for the product and flaws that it names", async () => {
    const api = await start();
    const subject = { component: { purl: "pkg:oci/app@1" } };
    const sbom = { ...bom(WIDGET, POLKIT), serialNumber: "urn:uuid:serial", metadata: subject };
    const inImage = (image) => ({ "@id": image, subcomponents: [{ "@id": WIDGET }] });
    const cyclonedx = (ref, versions) => ({
      ...bom(),
      vulnerabilities: [{ id: "twin-1", analysis: { state: "resolved" }, affects: [{ ref, versions }] }],
    });
    for (const [vex, marks] of [
      [openVex([REJECTED, "pkg:npm/@scope/widget", "not_affected"]), [undefined, "not_affected"]],
      [openVex([REJECTED, "pkg:npm/@scope/widget@9.0.0", "not_affected"]), [undefined, undefined]],
      [
        openVex([REJECTED, WIDGET, "affected", { timestamp: "2024-07-01T00:00:00Z" }], [REJECTED, WIDGET, "fixed"]),
        [undefined, "affected"],
      ],
      [openVex([REJECTED, inImage("pkg:oci/app"), "fixed"]), [undefined, "fixed"]],
      [openVex([REJECTED, inImage("pkg:oci/another"), "fixed"]), [undefined, undefined]],
      [openVex([OTHER, "pkg:oci/app", "not_affected"]), ["partial", undefined]],
      [[OTHER, EXPLOITED].map((id) => openVex([id, POLKIT, "not_affected"])), ["not_affected", undefined]],
      [cyclonedx(`urn:cdx:serial/1#${encodeURIComponent(`ref ${WIDGET}`)}`), [undefined, "fixed"]],
      [cyclonedx(WIDGET, [{ version: "0.1.0" }]), [undefined, undefined]],
    ]) {
      expect(
        (await scan(api, { sbom, vex })).components.map(({ findings }) => findings[0].vex?.status),
        JSON.stringify(vex),
      ).toEqual(marks);
    }
  });

  test("travel in time, and say on what basis", async () => {
    const api = await start();
    const sbom = bom("pkg:npm/left@1.0.0", POLKIT);
    const at = async (date) => {
      const { basis, components } = await scan(api, { sbom, date }, "/sbom/time-travel");
      return [basis, ...components.flatMap(({ findings }) => findings.map(({ id, kev }) => `${id} ${kev}`)).sort()];
    };
    expect(await at("2024-05-15")).toEqual(["observed", "GHSA-gone false", "RLSA-2024:1 false"]);
    expect(await at("2024-06-01")).toEqual(["observed", "RLSA-2024:1 true"]);
    // KEV dates its entry to March.
    expect(await at("2024-02-01")).toEqual(["published_dates", "GHSA-gone false", "RLSA-2024:1 false"]);
    expect([await at("2023-01-01"), (await api.post("/sbom/time-travel", sbom)).status]).toEqual([
      ["published_dates"],
      400,
    ]);
  });
});

test("an upgrade plan says where to go, what cannot be fixed and what was not checked", async () => {
  const api = await start();
  const packages = [
    ["npm", "@scope/widget", "1.0.0"],
    ["npm", "unfixed", "1.0.0"],
    ["cargo", "time", "0.1.0"],
  ].map(([ecosystem, name, version]) => ({ ecosystem, name, version }));
  expect((await api.post("/remediation/plan", { packages })).body.data.packages).toMatchObject([
    { target: "2.1.0", crossesMajor: true, clears: ["GHSA-crit"] },
    { target: null, unfixable: [{ id: "GHSA-open" }] },
    { status: "not_checked" },
  ]);
  const { data } = (
    await api.post("/remediation/plan", { sbom: bom(WIDGET, "pkg:npm/jquery@1.0.0"), cves: [REJECTED] })
  ).body;
  expect([data.packages.map(({ target }) => target), (await api.post("/remediation/plan", {})).status]).toEqual([
    ["2.1.0", null],
    400,
  ]);
});

describe("the OSV API", () => {
  const npm = (name, version) => ({ package: { name, ecosystem: "npm" }, version });

  test("answers in OSV's own shapes", async () => {
    const api = await start();
    const record = (await api.get("/v1/vulns/GHSA-both")).body;
    for (const query of [
      npm("jquery", "1.0.0"),
      npm("jquery"),
      { package: { purl: "pkg:npm/jquery" }, version: "1.0.0" },
      { package: { name: "jquery" }, version: "1.0.0" },
    ]) {
      expect((await api.post("/v1/query", query)).body).toEqual({ vulns: [record] });
    }
    expect((await api.post("/v1/query", npm("jquery", "3.4.0"))).text).toBe("{}");
    expect(
      (
        await api.post("/v1/querybatch", {
          queries: [npm("jquery", "1.0.0"), npm("left", "1.0.0"), { commit: "abc123" }],
        })
      ).body,
    ).toEqual({
      results: [
        { vulns: [{ id: "GHSA-both", modified: "2024-06-01T00:00:00.000Z" }] },
        {},
        { not_checked: expect.stringContaining("commit") },
      ],
    });
  });

  test("has OSV's errors, and one for what cannot be judged", async () => {
    const api = await start();
    for (const [query, code, message] of [
      [{}, 3, "invalid query"],
      [{ package: { name: "a", ecosystem: "pypi" } }, 3, "invalid ecosystem"],
      [{ commit: "xyz" }, 3, "invalid hash"],
      [{ package: { purl: WIDGET, name: "a" } }, 3, "name specified in a PURL query"],
      [{ package: { purl: WIDGET }, version: "1" }, 3, "version specified in params and PURL query"],
      [{ commit: "abc123" }, 9, "not checked"],
      [{ package: { name: "time", ecosystem: "crates.io" }, version: "0.1.0" }, 9, "not been loaded"],
      [{ package: { purl: "pkg:oci/app@1" } }, 9, "not checked"],
    ]) {
      expect(await api.post("/v1/query", query)).toMatchObject({
        status: 400,
        body: { code, message: expect.stringContaining(message) },
      });
    }
    expect((await api.post("/v1/querybatch", { queries: [npm("a"), {}] })).body.message).toBe(
      "error in query at index 1: invalid query",
    );
    expect((await api.post("/v1/querybatch", { queries: Array(1001).fill({}) })).body.message).toBe("too many queries");
    expect(await api.get(`/v1/vulns/${REJECTED}`)).toMatchObject({
      status: 404,
      body: { code: 5, message: expect.stringContaining("GHSA-crit, TWIN-1") },
    });
  });
});
