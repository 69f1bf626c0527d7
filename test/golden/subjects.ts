// What the golden answers are about: a few things from the sample, and many from the corpus.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ZipArchive } from "../../sources/formats/zip.js";
import { SAMPLE_EARLIER, writeSample } from "../../sources/sample/index.js";
import { CORPUS } from "../support/corpus.js";
import { scratchFolder } from "../support/processes.js";
import { SAMPLE_SBOM } from "../support/sample.js";

const named = (ecosystem, name, version, purl) => ({ ecosystem, name, version, purl });
const LODASH = named("npm", "lodash", "4.17.15", "pkg:npm/lodash@4.17.15");
const LOG4J = named(
  "Maven",
  "org.apache.logging.log4j:log4j-core",
  "2.14.1",
  "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1",
);

export async function sampleScenario() {
  const past = scratchFolder();
  const present = scratchFolder();
  await Promise.all([writeSample(past, SAMPLE_EARLIER), writeSample(present)]);
  return {
    now: "2025-01-26T00:00:00.000Z",
    mirrors: [{ folder: past, asOf: SAMPLE_EARLIER }, { folder: present }],
    subjects: {
      cves: ["CVE-2021-45046", "CVE-2024-3094", "CVE-2023-5129"],
      packages: [LODASH, LOG4J],
      advisories: ["GHSA-jfh8-c2jp-5v3q"],
      attributes: ["xz"],
      sboms: { "sbom.json": JSON.parse(SAMPLE_SBOM) },
      pastDate: "2021-12-16",
    },
  };
}

/** Picks `count` ids, evenly spread, from the file names in a zip. */
function spreadOver(zip, count) {
  return ZipArchive.with(zip, zip, ({ members }) => {
    const ids = members.flatMap(({ path }) => /([A-Z]+-[^/]+)\.json$/.exec(path)?.[1] ?? []).sort();
    return ids.filter((_, index) => index % Math.ceil(ids.length / count) === 0);
  });
}

export async function corpusScenario() {
  const mirror = join(CORPUS, "mirror");
  const filesIn = (folder, pattern) =>
    readdirSync(folder, { recursive: true })
      .filter((name) => pattern.test(name))
      .sort();
  const idsIn = async (source, count) => {
    const zips = filesIn(join(mirror, source), /\.zip$/);
    return (await Promise.all(zips.map((zip) => spreadOver(join(mirror, source, zip), count)))).flat();
  };
  const sboms = filesIn(join(CORPUS, "sbom"), /^(?!.*expected).*\.json$/).map((name) => [
    name.replaceAll("/", "-"),
    JSON.parse(readFileSync(join(CORPUS, "sbom", name), "utf8")),
  ]);
  const sample = (await sampleScenario()).subjects;
  return {
    now: "2025-01-26T00:00:00.000Z",
    mirrors: [{ folder: join(CORPUS, "earlier"), asOf: "2024-07-15T12:00:00Z" }, { folder: mirror }],
    subjects: {
      cves: [...sample.cves, ...(await idsIn("cvelist", 200))],
      packages: [
        ...sample.packages,
        named("PyPI", "django", "3.2.0", "pkg:pypi/django@3.2.0"),
        named("Go", "stdlib", "1.21.5", "pkg:golang/stdlib@1.21.5"),
        named("Debian:12", "openssl", "3.0.9-1", "pkg:deb/debian/openssl@3.0.9-1%3Fdistro=debian-12"),
      ],
      advisories: await idsIn("osv", 6),
      attributes: ["xz", "openssl", "curl", "chromium"],
      sboms: Object.fromEntries(sboms),
      pastDate: "2024-08-01",
    },
  };
}
