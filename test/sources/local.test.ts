// The operator's own advisories, from their folder to every kind of answer.
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { startApi } from "../support/api.js";
import { contentsOf } from "../support/contents.js";
import { advisory, cve, cveFiles, ids, osvFiles, unrelatedAdvisories, utf16 } from "../support/fixtures.js";
import { Lake, mirrorOf } from "../support/lake.js";
import { bom } from "../support/packages.js";
import { scratchFolder, vulnlake, vulnlakeJson } from "../support/processes.js";

const [CVE] = ids(1);
const PUBLIC = {
  ...cveFiles([cve(CVE, { score: 5.3 })]),
  ...osvFiles([advisory("GHSA-1", { aliases: [CVE] }), ...unrelatedAdvisories()]),
};

const YAML = `
id: ACME-2024-1
modified: 2024-06-01T00:00:00Z
summary: Zebrafish token leak
aliases: [${CVE}]
affected:
  - package: { ecosystem: PyPI, name: acme-billing }
    ranges:
      - type: ECOSYSTEM
        events:
          - introduced: 0
          - fixed: 1.10
`;
const JSON_RECORD = JSON.stringify(advisory("ACME-2024-2", { name: "@acme/auth", score: 9.8 }));

const ingestFolder = (lake, folder) =>
  lake.ingest({}, { sources: ["local"], files: { "local-advisories": pathToFileURL(folder).href } });

async function lakeWith(files) {
  const lake = await Lake.open();
  await lake.ingest(PUBLIC);
  const folder = await mirrorOf(files);
  const { errors } = await ingestFolder(lake, folder);
  return { lake, folder, errors };
}

const usualLake = () => lakeWith({ "billing.yaml": YAML, "team/auth.json": JSON_RECORD, "README.md": "# Ours" });

async function scan(lake, purl) {
  const api = await startApi(lake);
  const { components, doubts } = (await api.post("/sbom/scan", bom(purl))).body.data;
  const [{ status, reasonKind, findings }] = components;
  return { status, reasonKind, ids: findings.map(({ id }) => id), findings, doubts };
}

describe("where they appear", () => {
  test("in a scan, which reads the YAML version 1.10 as it is written", async () => {
    const { lake } = await usualLake();
    expect(await scan(lake, "pkg:npm/%40acme/auth@1.0.0")).toMatchObject({ status: "affected", ids: ["ACME-2024-2"] });
    expect((await scan(lake, "pkg:npm/%40acme/auth@2.0.0")).status).toBe("no_match");
    expect((await scan(lake, "pkg:pypi/acme-billing@1.9")).findings).toMatchObject([
      { id: "ACME-2024-1", provider: "local", fixedIn: "1.10", cves: [CVE] },
    ]);
  });

  test("in search, on the CVE's page and on a page of their own", async () => {
    const api = await startApi((await usualLake()).lake);
    expect(JSON.stringify(await api.data("/search?q=zebrafish"))).toContain("ACME-2024-1");
    expect(JSON.stringify(await api.data(`/cve/${CVE}/dossier`))).toContain("acme-billing");
    expect((await api.get(`/cve/${CVE}`, { root: true })).text).toContain("ACME-2024-1");
    expect((await api.get("/advisory/acme-2024-1", { root: true })).text).toContain("Zebrafish token leak");
  });

  test("in SQL", async () => {
    const { lake } = await usualLake();
    expect(await lake.column("SELECT id FROM advisories WHERE source = 'local' ORDER BY id")).toEqual([
      "ACME-2024-1",
      "ACME-2024-2",
    ]);
    expect(await lake.column("SELECT fixed FROM affected_ranges WHERE package = 'acme-billing'")).toEqual(["1.10"]);
  });

  test("in SARIF and CycloneDX, without a link to a public database", async () => {
    const { lake, folder } = await usualLake();
    const sbom = join(folder, "sbom.txt");
    writeFileSync(sbom, JSON.stringify(bom("pkg:npm/%40acme/auth@1.0.0")));
    for (const format of ["sarif", "cyclonedx"]) {
      const { stdout } = await vulnlake(["scan", sbom, "--format", format, "--data", lake.data]);
      expect([stdout.includes("ACME-2024-2"), stdout.includes("osv.dev")]).toEqual([true, false]);
    }
  });

  test("after a rebuild and a compaction", async () => {
    const { lake, folder } = await usualLake();
    writeFileSync(join(folder, "billing.yaml"), YAML.replace("1.10", "1.11"));
    await ingestFolder(lake, folder);
    const contents = await contentsOf(lake);
    await lake.compact();
    expect(await contentsOf(lake)).toEqual(contents);
    await lake.rebuild();
    expect(await contentsOf(lake)).toEqual(contents);
    expect((await scan(lake, "pkg:pypi/acme-billing@1.10")).ids).toEqual(["ACME-2024-1"]);
  });
});

describe("beside the public advisories", () => {
  test("one with a public advisory's id hides nothing", async () => {
    const { lake } = await lakeWith({ "same.json": JSON.stringify(advisory("GHSA-1", { name: "gadget" })) });
    expect((await scan(lake, "pkg:npm/widget@1.0.0")).ids).toEqual(["GHSA-1"]);
    expect((await scan(lake, "pkg:npm/gadget@1.0.0")).ids).toEqual(["GHSA-1"]);
    expect(await lake.column("SELECT source FROM advisories WHERE id = 'GHSA-1' ORDER BY 1")).toEqual([
      "forge",
      "local",
    ]);
  });

  test("they do not make an ecosystem count as loaded", async () => {
    const { lake } = await usualLake();
    for (const purl of ["pkg:pypi/acme-billing@1.10", "pkg:pypi/django@1.0"])
      expect(await scan(lake, purl)).toMatchObject({ status: "not_checked", reasonKind: "not_loaded" });
  });
});

describe("exports", () => {
  const SECRETS = /ACME|acme|zebrafish|"local/i;

  test("an export has no trace of them", async () => {
    const { lake } = await usualLake();
    await lake.followUp();
    const archive = join(scratchFolder(), "lake.tar");
    await vulnlakeJson(["export", archive, "--data", lake.data]);
    const importing = await Lake.open();
    await vulnlakeJson(["import", archive, "--data", importing.data]);

    expect(JSON.stringify(await contentsOf(lake))).toMatch(SECRETS);
    expect(JSON.stringify([await contentsOf(importing), await importing.manifest()])).not.toMatch(SECRETS);
    expect(readFileSync(archive).includes("confidential_")).toBe(false);
  });

  test("the warehouse file has no trace of them", async () => {
    const { lake } = await usualLake();
    const file = join(scratchFolder(), "lake.duckdb");
    await vulnlakeJson(["warehouse", file, "--data", lake.data]);
    const query = `ATTACH '${file}' AS copy (READ_ONLY); SELECT DISTINCT source FROM copy.advisories ORDER BY 1`;
    expect(await lake.column(query)).toEqual(["forge", "osv"]);
  });

  test("an import keeps the importing store's own", async () => {
    const [exporting, importing] = [await Lake.open(), await Lake.open()];
    await ingestFolder(importing, await mirrorOf({ "auth.json": JSON_RECORD }));
    await exporting.ingest(PUBLIC);
    const archive = join(scratchFolder(), "lake.tar");
    await vulnlakeJson(["export", archive, "--data", exporting.data]);
    await vulnlakeJson(["import", archive, "--data", importing.data]);
    expect((await scan(importing, "pkg:npm/%40acme/auth@1.0.0")).ids).toEqual(["ACME-2024-2"]);
    expect((await scan(importing, "pkg:npm/widget@1.0.0")).ids).toEqual(["GHSA-1"]);
  });
});

describe("changes to the folder", () => {
  const AUTH = "pkg:npm/%40acme/auth@1.0.0";

  test("deleting a file removes its advisory", async () => {
    const { lake, folder } = await usualLake();
    rmSync(join(folder, "team"), { recursive: true });
    expect((await ingestFolder(lake, folder)).errors).toEqual([]);
    expect((await scan(lake, AUTH)).status).toBe("no_match");
  });

  test("an ingest without the setting keeps them", async () => {
    const { lake } = await usualLake();
    await lake.ingest(PUBLIC);
    expect((await scan(lake, AUTH)).status).toBe("affected");
  });

  test("a folder that is gone is an error, and they stay", async () => {
    const { lake, folder } = await usualLake();
    rmSync(folder, { recursive: true });
    expect((await ingestFolder(lake, folder)).errors).toEqual([expect.stringContaining("cannot be read")]);
    expect((await scan(lake, AUTH)).status).toBe("affected");
  });

  test("a file that an edit has broken is a doubt on its package", async () => {
    const { lake, folder } = await usualLake();
    writeFileSync(join(folder, "team/auth.json"), JSON_RECORD.slice(0, -2));
    await ingestFolder(lake, folder);
    expect((await scan(lake, AUTH)).status).not.toBe("no_match");
    expect((await scan(lake, "pkg:npm/%40acme/auth@3.0.0")).reasonKind).toBe("quarantined");
    expect(await lake.column("SELECT reason FROM quarantine")).toEqual([expect.stringContaining("not JSON or YAML")]);
  });

  test("a link to a parent folder is followed once", async () => {
    const { lake, folder } = await usualLake();
    mkdirSync(join(folder, "deep"));
    symlinkSync(folder, join(folder, "deep/loop"));
    expect((await ingestFolder(lake, folder)).errors).toEqual([]);
  });
});

describe("files as people save them", () => {
  const AUTH = { package: { ecosystem: "npm", name: "@acme/auth" } };
  const withEntry = (members) => JSON.stringify(advisory("ACME-1", { affected: [{ ...AUTH, ...members }] }));
  const withEvents = (...events) => withEntry({ ranges: [{ type: "SEMVER", events }] });
  const withPackage = (named) => withEntry({ package: named, versions: ["1.0.0"] });

  test.each([
    ["a BOM", "a.yaml", `\ufeff${YAML}`],
    ["UTF-16", "a.yaml", utf16(YAML)],
    ["CRLF", "a.yml", YAML.replaceAll("\n", "\r\n")],
    ["a name in capitals", "A.YAML", YAML],
  ])("one with %s reads like the clean one", async (_, name, content) => {
    const { lake } = await lakeWith({ [name]: content });
    expect((await scan(lake, "pkg:pypi/acme-billing@1.9")).findings).toMatchObject([{ fixedIn: "1.10" }]);
  });

  test.each([
    ["a list of records", `[${JSON_RECORD}]`, "not one OSV record"],
    ["a misspelt ecosystem", YAML.replace("PyPI", "PyPy"), '"PyPy" is not an ecosystem'],
    ["no package", "id: ACME-1\nmodified: 2024-06-01T00:00:00Z", "needs a package"],
    ["a misspelt key", withEntry({ versions: ["1.0.0"], range: [] }), 'did you mean "ranges"'],
    ["a misspelt event", withEvents({ introduced: "0" }, { Fixed: "1.0.0" }), '"Fixed" is not a key'],
    ["a fix before its start", withEvents({ introduced: "2.0.0" }, { fixed: "1.0.0" }), "not after it was introduced"],
    ["a range among its versions", withEntry({ versions: ["<4.0.0"] }), '"<4.0.0" in "versions"'],
    ["an impossible name", withPackage({ ecosystem: "Maven", name: "com.acme/lib" }), "not a Maven package's name"],
    [
      "a name unlike its purl",
      withPackage({ ecosystem: "npm", name: "auth", purl: "pkg:npm/%40acme/auth" }),
      "different packages",
    ],
    [
      "a release's code name",
      withPackage({ ecosystem: "Debian:bookworm", purl: "pkg:deb/debian/curl", name: "curl" }),
      "by number",
    ],
    [
      "a second document",
      `${YAML}---\n${YAML}`.replaceAll("PyPI", "npm").replaceAll("acme-billing", '"@acme/auth"'),
      "not one OSV record",
    ],
  ])("one with %s is quarantined, and scans say so", async (_, content, reason) => {
    const { lake } = await lakeWith({ "a.yaml": content });
    expect(await lake.column("SELECT reason FROM quarantine")).toEqual([expect.stringContaining(reason)]);
    const { reasonKind, doubts } = await scan(lake, "pkg:npm/%40acme/auth@3.0.0");
    expect([reasonKind, ...doubts.map(({ kind }) => kind)]).toContain("quarantined");
  });

  test("two files with one id are an error that names both, and a doubt on every scan", async () => {
    const { lake, errors } = await lakeWith({ "a.yaml": YAML, "b.yaml": YAML });
    expect(errors).toEqual([expect.stringContaining("a.yaml and b.yaml both have the id ACME-2024-1")]);
    expect((await scan(lake, "pkg:npm/other@1.0.0")).doubts).toContainEqual(
      expect.objectContaining({ kind: "quarantined" }),
    );
  });
});
