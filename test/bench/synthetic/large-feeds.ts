// Makes the two kinds of record that are most of OSV: Chainguard's many small notices, and Ubuntu's huge kernel records.
// The corpus has too few of either to copy, so they are written from their shapes. Tests use them too.
import { keyHash } from "../../../buckets/pack/format.js";
import { sha256 } from "../../../domain/common/canonical-json.js";
import { DAY, iso } from "../../../domain/common/time.js";

const share = (...parts) => keyHash(parts.join()) / 2 ** 32;
const pick = (count, ...parts) => Math.floor(count * share(...parts));
/** Picks low numbers far more often, as a few CVEs and packages have most of the notices. */
const pickSkewed = (count, ...parts) => Math.floor(count * share(...parts) ** 2);
const dayIn2024 = (...parts) => iso(Date.parse("2024-01-01") + pick(365, ...parts) * DAY);

const NOTICED_CVES = 12_000;
const NOTICED_PACKAGES = 15_000;
const MOST_PER_FLAW = 106;

/** Yields notices. Each is for one package, architecture and CVE, and a few of those have up to 106 notices. */
export function* smallNotices(count, cves, ecosystem = "Chainguard") {
  let made = 0;
  for (let flaw = 0; made < count; flaw++) {
    const cve = cves[cves.length - 1 - pickSkewed(Math.min(cves.length, NOTICED_CVES), "cve", flaw)];
    const name = `service-${pickSkewed(NOTICED_PACKAGES, "package", flaw).toString(36)}`;
    const fixed = `${1 + pick(9, name)}.${pick(40, cve)}.${pick(9, flaw)}-r${pick(12, flaw, "r")}`;
    const notices = 2 * (1 + Math.floor(MOST_PER_FLAW * share("notices", flaw) ** 60));
    for (let at = 0; at < notices && made < count; at++) {
      const digits = sha256(`${ecosystem} ${made++}`);
      const id = `CGA-${digits.slice(0, 4)}-${digits.slice(4, 8)}-${digits.slice(8, 12)}`;
      const arch = at % 2 === 0 ? "x86_64" : "aarch64";
      const component = {
        component_id: digits.slice(12, 28),
        component_name: `example.org/library-${pick(3000, cve)}`,
        component_version: `v1.${pick(60, cve, at)}.0`,
        component_type: "go-module",
        component_location: `/usr/bin/${name}-${at >> 1}`,
        component_digest: `sha256:${sha256(digits)}`,
        scanner: "grype",
      };
      const affected = {
        package: { ecosystem, name, purl: `pkg:apk/${ecosystem.toLowerCase()}/${name}?arch=${arch}` },
        ranges: [{ type: "ECOSYSTEM", events: [{ introduced: "0" }, { fixed }] }],
        ecosystem_specific: { components: [component] },
        database_specific: { source: `https://advisories.example/osv/${id}.json` },
      };
      yield {
        schema_version: "1.7.3",
        id,
        published: dayIn2024(flaw),
        modified: dayIn2024(flaw, "modified"),
        upstream: [cve, `GHSA-${sha256(cve).slice(0, 12).match(/.{4}/g).join("-")}`],
        affected: [affected],
      };
    }
  }
}

const RELEASES = [
  ["Ubuntu:Pro:18.04:LTS", "4.15.0"],
  ["Ubuntu:20.04:LTS", "5.4.0"],
  ["Ubuntu:22.04:LTS", "5.15.0"],
  ["Ubuntu:24.04:LTS", "6.8.0"],
];
const BINARY_KINDS =
  "image image-unsigned headers modules modules-extra modules-ipu6 modules-iwlwifi tools cloud-tools buildinfo".split(
    " ",
  );
const UPLOADS = 130;

/** Returns the JSON of one kernel's entry. It is fixed in the upload `fixedIn`, or else every upload is affected. */
function kernelEntry(flavour, [ecosystem, series], fixedIn) {
  const name = flavour === 0 ? "linux" : `linux-flavour${flavour}`;
  const build = (upload) => (flavour === 0 ? 10 : 1000) + upload + Math.floor(upload / (2 + (flavour % 5)));
  const version = (upload) => `${series}-${build(upload)}.${build(upload) + pick(9, name, series, upload) + upload}`;
  const last = fixedIn ?? UPLOADS;
  const variants =
    flavour === 0
      ? ["generic", "generic-64k", "lowlatency"]
      : ["", "-64k", "-fips"].map((end) => `flavour${flavour}${end}`);
  const binaries = BINARY_KINDS.flatMap((kind) =>
    variants.map((variant) => ({
      binary_name: `linux-${kind}-${series}-${build(last)}-${variant}`,
      binary_version: version(last),
    })),
  );
  return JSON.stringify({
    package: { ecosystem, name, purl: `pkg:deb/ubuntu/${name}@${version(last)}?arch=source` },
    ranges: [
      { type: "ECOSYSTEM", events: [{ introduced: "0" }, ...(fixedIn === null ? [] : [{ fixed: version(last) }])] },
    ],
    versions: Array.from({ length: fixedIn ?? UPLOADS + 1 }, (_, upload) => version(upload)),
    ecosystem_specific: { binaries },
  });
}

const entries = new Map();

/** Returns the id and the JSON of a kernel's record, of about 850 KB. Each `revision` modifies it. */
export function kernelRecord(cve, { revision = 0, flavours = 44 } = {}) {
  const id = `UBUNTU-${cve}`;
  const affected = Array.from({ length: flavours }).flatMap((_, flavour) =>
    RELEASES.map((release) => {
      const isFixed = share(cve, flavour, release, revision) < 0.6;
      const fixedIn = isFixed ? 30 + pick(UPLOADS - 30, cve, release) : null;
      const key = `${flavour} ${release} ${fixedIn}`;
      if (!entries.has(key)) entries.set(key, kernelEntry(flavour, release, fixedIn));
      return entries.get(key);
    }),
  );
  const head = JSON.stringify({
    schema_version: "1.7.3",
    id,
    details: `In the Linux kernel, a flaw in the driver ${sha256(cve).slice(0, 8)} has been resolved.`,
    upstream: [cve],
    severity: [{ type: "Ubuntu", score: "medium" }],
    published: dayIn2024(cve),
    modified: iso(Date.parse("2025-01-01") + revision * DAY),
  });
  return [id, `${head.slice(0, -1)},"affected":[${affected.join()}]}`];
}
