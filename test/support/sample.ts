import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { launch, scratchFolder } from "./processes.js";

export const SAMPLE_SBOM = JSON.stringify({
  bomFormat: "CycloneDX",
  specVersion: "1.6",
  components: [
    { name: "lodash", version: "4.17.15", purl: "pkg:npm/lodash@4.17.15" },
    { name: "log4j-core", version: "2.14.1", purl: "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1" },
    { name: "homemade", version: "1.0" },
  ],
});

const MANIFEST = { dependencies: { menu: "^1.0.0" } };
export const SAMPLE_PROJECT = {
  "package.json": MANIFEST,
  "package-lock.json": {
    lockfileVersion: 3,
    packages: {
      "": MANIFEST,
      "node_modules/menu": { version: "1.0.0", dependencies: { lodash: "^4.17.0" } },
      "node_modules/lodash": { version: "4.17.11" },
    },
  },
};

/** What `npm start` runs offline, in a new folder that also holds `sbom.json` and a small npm project. */
export async function upWithSample() {
  const folder = scratchFolder();
  writeFileSync(join(folder, "sbom.json"), SAMPLE_SBOM);
  for (const [name, content] of Object.entries(SAMPLE_PROJECT))
    writeFileSync(join(folder, name), JSON.stringify(content, null, 2));
  const ports = ["--port", "--temporal-port", "--temporal-ui-port"].flatMap((flag) => [flag, "0"]);
  const up = launch(["up", "--sample-fallback", "--data", folder, ...ports]);
  const [, url] = await up.prints(/Ready. Try: curl (\S+)\/api/);
  return { ...up, url, folder, data: join(folder, "sample") };
}

const LOG4SHELL = "CVE-2021-44228";

/** A cross-section of what a server says about the sample. */
export async function sampleAnswers(api) {
  const paths = [
    ...["", "/dossier", "/history", "/provenance", "/at/2025-12-31"].map((route) => `/cve/${LOG4SHELL}${route}`),
    ...[
      `/relations/${LOG4SHELL}`,
      "/search?q=log4j",
      "/vulns/lodash",
      "/changes?since=0&limit=500",
      "/stats",
      "/distro/ahead",
    ],
  ];
  const answers = { scan: (await api.post("/sbom/scan", SAMPLE_SBOM)).body.data };
  for (const path of paths) answers[path] = await api.data(path);
  // When the generation was made differs from run to run.
  answers["/distro/ahead"] = JSON.stringify(answers["/distro/ahead"], (key, value) =>
    key === "observedAt" ? undefined : value,
  );
  return answers;
}
