import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startApi } from "../support/api.js";
import { advisory, cve, cveFiles, ids, osvFiles, unrelatedAdvisories } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { bom, entry } from "../support/packages.js";
import { scratchFolder, vulnlake } from "../support/processes.js";
import {
  acmeAdvisory,
  amazonFiles,
  endOfLifeFiles,
  providerFiles,
  redHatFiles,
  redHatVex,
} from "../support/vendors.js";

const [STATES, SHARED, CLEARED, OF_ACME, OF_AMAZON] = ids(5);
const rhel = (name, version = "1.0-1.el9", release = "9.2") =>
  `pkg:rpm/redhat/${name}@${version}?distro=rhel-${release}`;
const rhsa = (id, flaw, name) =>
  advisory(id, { upstream: [flaw], affected: [entry("Red Hat:enterprise_linux:9::baseos", name, "0", "0:2.0-1.el9")] });

const advisoriesFor = (...releases) => releases.flatMap((release) => unrelatedAdvisories(release));

const CORE = {
  ...cveFiles([STATES, SHARED, CLEARED, OF_ACME].map((id) => cve(id))),
  ...osvFiles([rhsa("RHSA-2024:1", SHARED, "zlib"), rhsa("RHSA-2024:2", CLEARED, "curl")], "Red Hat"),
  ...osvFiles(advisoriesFor("Alpine:v3.16", "Alpine:v3.99"), "Alpine"),
  ...osvFiles(advisoriesFor("Debian:10", "Debian:11"), "Debian"),
  ...osvFiles(unrelatedAdvisories()),
};
const VENDORS = {
  ...(await redHatFiles([
    redHatVex(STATES, [
      ...["not_fixed", "wont_fix", "deferred", "under_investigation", "not_affected"].map((state) => [9, state, state]),
      [9, "fixed", "fixed", "2.0-1.el9"],
      [8, "wont_fix", "not_affected"],
    ]),
    redHatVex(SHARED, [[9, "zlib", "fixed", "2.0-1.el9"]]),
    redHatVex(CLEARED, [[9, "curl", "not_affected"]]),
  ])),
  ...providerFiles([
    acmeAdvisory("ACME-SA-1", OF_ACME, [
      ["pkg:npm/gadget@1.0.0", "known_affected"],
      ["pkg:npm/gadget@1.1.0", "fixed"],
      ["cpe:2.3:a:acme:router:3.1:*:*:*:*:*:*:*", "known_affected"],
    ]),
  ]),
  ...amazonFiles([["ALAS2023-2024-1", OF_AMAZON]]),
  ...endOfLifeFiles({
    "alpine-linux": [
      ["3.16", "2024-05-23"],
      ["3.99", "2999-01-01"],
    ],
    debian: [
      ["11", "2024-08-14", "2999-01-01"],
      ["10", "2022-09-10", "2024-06-30"],
    ],
  }),
};

const withoutVendors = await Lake.open();
await withoutVendors.ingest(CORE);
const lake = await Lake.open();
await lake.ingest(CORE);
const generationBefore = (await lake.manifest()).generation;
await lake.ingest(VENDORS);

async function scan(components, flags = [], store = lake) {
  const file = join(scratchFolder(), "bom.json");
  writeFileSync(file, JSON.stringify(bom(...components)));
  const { code, stdout, stderr } = await vulnlake(["scan", file, "--data", store.data, "--format", "json", ...flags]);
  expect(stdout, stderr).not.toBe("");
  return { code, ...JSON.parse(stdout) };
}
const lookUp = async (purl) => (await startApi(lake)).data(`/purl/${encodeURIComponent(purl)}`);

describe("Red Hat's word", () => {
  test.each(["fixed", "not_fixed", "wont_fix", "deferred", "under_investigation"])(
    "%s is a finding's fixState",
    async (state) => {
      const fixedIn = state === "fixed" ? "0:2.0-1.el9" : null;
      expect((await lookUp(rhel(state))).findings).toMatchObject([{ cves: [STATES], fixState: state, fixedIn }]);
    },
  );

  test("holds only for its release, and a fixed build is clear", async () => {
    for (const purl of [rhel("wont_fix", "1.0-1.el8", "8.10"), rhel("fixed", "2.0-1.el9"), rhel("not_affected")])
      expect((await lookUp(purl)).status, purl).toBe("no_match");
  });

  test("reaches a binary package through its source package", async () => {
    expect((await lookUp(`${rhel("libs")}&upstream=wont_fix-1.0-1.el9.src.rpm`)).findings).toMatchObject([
      { fixState: "wont_fix" },
    ]);
  });

  test("makes one finding with OSV's copy of the RHSA", async () => {
    expect((await lookUp(rhel("zlib"))).findings).toMatchObject([
      { advisories: expect.arrayContaining([SHARED, "RHSA-2024:1"]), fixState: "fixed" },
    ]);
  });

  test("overrules another source visibly", async () => {
    expect((await scan([rhel("curl")], [], withoutVendors)).code).toBe(1);
    const { code, components } = await scan([rhel("curl")]);
    expect(code).toBe(0);
    expect(JSON.stringify(components)).toMatch(/RHSA-2024:2.*vulnerable_code_not_present/);
  });

  test("is said to be missing when it is", async () => {
    const unfixed = { kind: "partial_coverage", reason: expect.stringMatching(/unfixed flaws/) };
    expect((await scan([rhel("wont_fix")], [], withoutVendors)).doubts).toContainEqual(unfixed);
    expect((await scan([`${rhel("wont_fix")}&upstream=wont_fix-1.0-1.el9.src.rpm`])).doubts).not.toContainEqual(
      unfixed,
    );
  });

  test("may be incomplete for a binary without its source package, and says so", async () => {
    expect((await scan([rhel("libs")])).doubts).toContainEqual({
      kind: "partial_coverage",
      reason: expect.stringMatching(/by source package/),
    });
  });

  test("leaves --only-fixed to fail on fixed flaws alone", async () => {
    expect((await scan([rhel("wont_fix")], ["--only-fixed"])).code).toBe(0);
    expect((await scan([rhel("fixed")], ["--only-fixed"])).code).toBe(1);
  });
});

test("Amazon Linux's builds are ordered as RPM orders them", async () => {
  const statusOf = async (build) =>
    (await lookUp(`pkg:rpm/amzn/glibc@2.34-52.amzn2023.0.${build}?distro=amzn-2023`)).status;
  expect([await statusOf(9), await statusOf(10)]).toEqual(["affected", "no_match"]);
});

describe("a provider's advisory", () => {
  test("matches by purl and by CPE", async () => {
    const router = (version) => ({
      type: "application",
      name: "router",
      version,
      cpe: `cpe:2.3:a:acme:router:${version}:*:*:*:*:*:*:*`,
    });
    const { components } = await scan(["pkg:npm/gadget@1.0.0", "pkg:npm/gadget@1.1.0", router("3.1"), router("3.2")]);
    const affected = components.filter(({ status }) => status === "affected");
    expect(affected.map(({ version, findings }) => [version, findings[0].cves]).sort()).toEqual([
      ["1.0.0", [OF_ACME]],
      ["3.1", [OF_ACME]],
    ]);
  });

  test("is in search, relations and the dossier, and on the pages", async () => {
    const api = await startApi(lake);
    for (const path of ["/search?q=acme", `/relations/${OF_ACME}`, "/osv-details/ACME-SA-1"])
      expect(JSON.stringify(await api.data(path)), path).toContain("ACME-SA-1");
    expect(JSON.stringify((await api.data(`/cve/${OF_ACME}/dossier`)).vendors)).toMatch(/Acme.*not_fixed.*Product 0/);
    expect((await api.get(`/cve/${STATES}`, { root: true })).text).toMatch(
      /Red Hat Enterprise Linux 9.*will not be fixed/s,
    );
  });
});

test("a CSAF VEX document excuses the version that it clears, and no other", async () => {
  const file = join(scratchFolder(), "vex.json");
  const flags = [{ label: "vulnerable_code_not_in_execute_path", product_ids: ["P0"] }];
  const codeWith = async (purl) => {
    writeFileSync(file, JSON.stringify(acmeAdvisory("OWN-1", OF_ACME, [[purl, "known_not_affected", { flags }]])));
    return (await scan(["pkg:npm/gadget@1.0.0"], ["--vex", file])).code;
  };
  expect([await codeWith("pkg:npm/gadget@1.0.0"), await codeWith("pkg:npm/gadget@0.9.0")]).toEqual([0, 1]);
});

test.each([
  ["pkg:apk/alpine/musl@1.2.3-r0?distro=alpine-3.16.2", "2024-05-23"],
  ["pkg:apk/alpine/musl@1.2.3-r0?distro=alpine-3.99.0", null],
  ["pkg:deb/debian/bash@5.0-4?distro=debian-10", "2024-06-30"],
  ["pkg:deb/debian/bash@5.1-2?distro=debian-11", null],
])("the security support of %s ended on %s", async (purl, day) => {
  const { code, components, doubts } = await scan([`${purl}&upstream=origin`], ["--fail-on", "eol"]);
  const ended = doubts.filter(({ kind }) => kind === "end_of_life").map(({ reason }) => reason);
  expect([code, components[0].status, ended]).toEqual(
    day ? [1, "not_checked", [expect.stringContaining(day)]] : [0, "no_match", []],
  );
});

test("--fail-on eol cannot tell for a distribution that the data lacks", async () => {
  expect([(await scan([rhel("zip")], ["--fail-on", "eol"])).code, (await scan([rhel("zip")])).code]).toEqual([2, 0]);
});

test("the first load of the vendors raises no event", async () => {
  expect(await lake.sql(`FROM changes WHERE generation > ${generationBefore}`)).toEqual([]);
});
