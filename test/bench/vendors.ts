// Measures the load of a synthetic Red Hat archive against its floor, and a RHEL image's scan with and without it.
// It needs the program zstd.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pack } from "tar-stream";
import { readTarZst } from "../../sources/formats/tar-zst.js";
import { advisory, osvFiles } from "../support/fixtures.js";
import { mirrorOf } from "../support/lake.js";
import { bom, entry } from "../support/packages.js";
import { scratchFolder, serve, vulnlake, vulnlakeJson } from "../support/processes.js";
import { pathOf, redHatVex } from "../support/vendors.js";
import { median, MIB, milliseconds, repeat, report, timed } from "./report.js";

const DOCUMENTS = 40_000;
const PACKAGES = 4000;
const IMAGE_PACKAGES = 200;
const ARCHIVE = "csaf_vex_2024-06-02.tar.zst";
const RELEASES = [6, 7, 8, 9, 10];
const SUBPACKAGES = ["", "-libs", "-devel", "-static", "-doc", "-tools", "-debuginfo", "-debugsource"];
const STATES = [
  "fixed",
  "fixed",
  "fixed",
  "fixed",
  "fixed",
  "not_affected",
  "not_affected",
  "wont_fix",
  "deferred",
  "not_fixed",
];

/** Each package has ten flaws, one in each of the states. */
const flawOf = (index) => ({
  cve: `CVE-2024-${10_000 + index}`,
  name: `package${index % PACKAGES}`,
  state: STATES[Math.floor(index / PACKAGES)],
  build: `1.${Math.floor(index / PACKAGES)}-1`,
});

function documentOf(index) {
  const { cve, name, state, build } = flawOf(index);
  const rows = RELEASES.flatMap((release) =>
    SUBPACKAGES.map((suffix) => [
      release,
      name + suffix,
      state,
      state === "fixed" ? `${build}.el${release}` : undefined,
    ]),
  );
  return redHatVex(cve, rows);
}

async function writeArchive() {
  const mirror = await mirrorOf({ "redhat/vex/archive_latest.txt": ARCHIVE });
  const path = join(mirror, "redhat/vex", ARCHIVE);
  const [tar, zstd] = [pack(), spawn("zstd", ["-q", "-o", path], { stdio: ["pipe", "inherit", "inherit"] })];
  tar.pipe(zstd.stdin);
  for (let index = 0; index < DOCUMENTS; index++) {
    const document = documentOf(index);
    await new Promise((resolve) => tar.entry({ name: pathOf(document) }, JSON.stringify(document, null, 2), resolve));
  }
  tar.finalize();
  await once(zstd, "exit");
  return { mirror, path };
}

async function unpackAndParse(path) {
  let unpacked = 0;
  for await (const { bytes } of readTarZst(ARCHIVE, path, Infinity)) {
    JSON.parse(bytes.toString());
    unpacked += bytes.length;
  }
  return unpacked;
}

/** OSV's copies of the same fixes. */
function osvMirror() {
  const fixed = Array.from({ length: DOCUMENTS }, (_, index) => flawOf(index)).filter(({ state }) => state === "fixed");
  const notices = fixed.map(({ cve, name, build }, at) => {
    const affected = SUBPACKAGES.map((suffix) =>
      entry("Red Hat:enterprise_linux:9::baseos", name + suffix, "0", `0:${build}.el9`),
    );
    return advisory(`RHSA-2024:${at}`, { upstream: [cve], affected });
  });
  return mirrorOf(osvFiles(notices, "Red Hat"));
}

async function timeScans(data, file, body, rounds) {
  const seconds = async (times, work) => median((await repeat(times, () => timed(work))).map((run) => run.seconds));
  const command = await seconds(2 * rounds + 1, () => vulnlake(["scan", file, "--data", data]));
  const server = await serve(["--data", data, "--no-prepare", "--no-cache"], { quiet: true });
  const post = async () => (await fetch(`${server.url}/api/v1/scan`, { method: "POST", body })).json();
  const warm = await seconds(31, post);
  const { findings } = (await post()).data.summary;
  await server.stop();
  return { command, warm, findings };
}

export async function benchVendors({ rounds }) {
  const { mirror, path } = await writeArchive();
  const data = scratchFolder();
  await vulnlakeJson(["ingest", "osv", "--mirror", await osvMirror(), "--data", data]);
  const image = Array.from(
    { length: IMAGE_PACKAGES },
    (_, at) => `pkg:rpm/redhat/package${at}@1.2-1.el9?distro=rhel-9.4`,
  );
  const [file, body] = [join(scratchFolder(), "image.json"), JSON.stringify(bom(...image))];
  writeFileSync(file, body);
  const before = await timeScans(data, file, body, rounds);

  const floor = await timed(() => unpackAndParse(path));
  const load = await timed(() => vulnlakeJson(["ingest", "redhat", "--mirror", mirror, "--data", data]));
  const sizes = `${Math.round(statSync(path).size / MIB)} MiB that unpack to ${Math.round(floor.result / MIB)}`;
  report("Red Hat, 40,000 documents", `${load.seconds.toFixed(0)} s, floor ${floor.seconds.toFixed(0)} s; ${sizes}`);
  const ratio = load.seconds / floor.seconds;
  report("Red Hat against its floor", `${ratio.toFixed(2)} times`, "at most 3", ratio <= 3);

  const after = await timeScans(data, file, body, rounds);
  report("A RHEL image's findings", `${before.findings} without Red Hat's VEX, ${after.findings} with it`);
  for (const [kind, measure] of Object.entries({
    command: "Its scan, as a command",
    warm: "Its scan, on a warm server",
  })) {
    const times = after[kind] / before[kind];
    report(
      measure,
      `${milliseconds(before[kind])} and ${milliseconds(after[kind])}: ${times.toFixed(2)} times`,
      "at most 2",
      times <= 2,
    );
  }
}
