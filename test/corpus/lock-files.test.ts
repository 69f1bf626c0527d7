// Every folder of real lock files gives its expected packages. Each difference is a policy that docs/scanning.md states.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import { describe, expect, test } from "vitest";
import { CORPUS, HAS_CORPUS } from "../support/corpus.js";
import { advisory, osvFiles } from "../support/fixtures.js";
import { packageLake } from "../support/packages.js";
import { vulnlake } from "../support/processes.js";

const FOLDER = join(CORPUS, "lockfiles");
const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

/** The packages that the expected lists have and a scan has not, because they are the project itself. */
const OWN = ["miniserve 0.5.0", "miniserve 0.22.0", "kamal 1.3.1", "app 0.1.0"];
/** The expected lists leave out a Maven profile that is active by default. */
const IN_DEFAULT_PROFILE = ["org.apache.kafka:kafka-clients 1.0.0"];

const plainName = (name) => name.toLowerCase().replaceAll("_", "-");
const keyOf = ({ name, version }) => `${plainName(name)} ${(version ?? "").replace(/^v/, "")}`;

/** Returns a component as the expected lists write it: by its source package for dpkg and apk, with its epoch for RPM. */
function asExpected({ purl, name, version }, folder) {
  const qualifiers = new URLSearchParams(purl?.split("?")[1]?.replaceAll("+", "%2B"));
  if (folder.startsWith("rpm")) return { name, version: [qualifiers.get("epoch"), version].filter(Boolean).join(":") };
  const [source = name, sourceVersion = version] = qualifiers.get("upstream")?.split("@") ?? [];
  return { name: source, version: sourceVersion };
}

describe.skipIf(!HAS_CORPUS)("the corpus's lock files (skipped where there are none)", async () => {
  const folders = HAS_CORPUS ? readdirSync(FOLDER).filter((name) => name !== "expected") : [];
  const lake = HAS_CORPUS ? await packageLake() : null;
  const scan = async (folder, format = "json") => {
    const target = [...(/^(apk|dpkg|rpm)-/.test(folder) ? ["--rootfs"] : []), join(FOLDER, folder)];
    return JSON.parse((await vulnlake(["scan", ...target, "--data", lake.data, "--format", format])).stdout);
  };

  test.each(folders.filter((name) => !name.startsWith("sbom")))("%s", async (folder) => {
    const corrected = join(FOLDER, "expected", `${folder}.corrected.json`);
    const expected = readJson(existsSync(corrected) ? corrected : corrected.replace(".corrected", ""));
    const { components, files } = await scan(folder);
    const pins = files
      .flatMap((file) => file.pins ?? [])
      .map(({ source, revision }) => ({ name: source, version: revision }));
    // Where the expected list guesses a version, or leaves a package out, the scan has the package with a doubt.
    const isDoubted = ({ doubts = [] }) =>
      doubts.some(({ kind }) => ["no_version", "not_from_registry"].includes(kind));
    const doubted = new Set(components.filter(isDoubted).map(({ name }) => plainName(name)));
    const certain = (packages) =>
      [...new Set(packages.filter(({ name }) => !doubted.has(plainName(name))).map(keyOf))]
        .filter((key) => ![...OWN, ...IN_DEFAULT_PROFILE].includes(key))
        .sort();
    // A comment gives the version of an action that is pinned to a commit, also where it is only a major version.
    const withComments = expected.map((one) =>
      one.name === "softprops/action-gh-release" ? { ...one, version: "v1" } : one,
    );
    expect(certain([...components.map((one) => asExpected(one, folder)), ...pins])).toEqual(certain(withComments));
    expect(doubted.size).toBeLessThanOrEqual(17);
  });

  test.each([
    ["sbom-cdx-xml-1.2-dropwizard", 168],
    ["sbom-cdx-xml-1.4-laravel", 63],
    ["sbom-cpe-only-cpython", 10],
    ["sbom-nix-bombon-python", 32],
  ])("%s has %i packages", async (folder, count) => expect((await scan(folder)).summary.components).toBe(count));

  test.each(folders.filter((name) => name.startsWith("sbom-spdx-tv")))(
    "%s gives every package of its text",
    async (folder) => {
      const [name] = readdirSync(join(FOLDER, folder));
      const { summary } = await scan(folder);
      const stated = readFileSync(join(FOLDER, folder, name), "utf8").match(/^PackageName:/gm);
      expect(summary.components + summary.notPackages).toBe(stated.length);
    },
  );

  test.each([
    ["sarif", () => [readJson(CORPUS, "vendors/schemas/sarif-schema-2.1.0.json")]],
    [
      "cyclonedx",
      () =>
        readdirSync(join(CORPUS, "vendors/schemas/cyclonedx-1.6"))
          .filter((name) => name.endsWith(".json"))
          .sort()
          .map((name) => readJson(CORPUS, "vendors/schemas/cyclonedx-1.6", name)),
    ],
  ])("the %s of all the folders passes its schema", async (format, schemasOf) => {
    // The schemas are of JSON Schema's draft 4 or 7, which differ in nothing that they use but the name of the id.
    const [main, ...referenced] = schemasOf().map(({ id, $schema: _, ...schema }) => ({ $id: id, ...schema }));
    const ajv = addFormats(new Ajv({ strict: false, logger: false, schemas: referenced }));
    await lake.ingest(
      osvFiles(
        ["rake", "nokogiri"].map((name) =>
          advisory(`GHSA-${name}`, { ecosystem: "RubyGems", name, fixed: "99.0.0", score: 7.5 }),
        ),
        "RubyGems",
      ),
      { allowShrink: true },
    );
    const report = await scan(".", format);
    expect((report.vulnerabilities ?? report.runs[0].results).length).toBeGreaterThan(0);
    expect(ajv.validate(main, report) ? [] : ajv.errors).toEqual([]);
  });
});
