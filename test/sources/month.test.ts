// Follows the live upstreams for 30 days while they change and fail, and compares the store with a fresh load.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { keyHash } from "../../buckets/pack/format.js";
import { DAY, HOUR, iso } from "../../domain/common/time.js";
import { writeSample } from "../../sources/sample/index.js";
import { contentsOf } from "../support/contents.js";
import { advisory, cve, ids, kev, nvd } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { MovingUpstreams, START, status } from "../support/moving-upstreams.js";
import { entry } from "../support/packages.js";
import { scratchFolder } from "../support/processes.js";

const SOURCES = ["cvelist", "nvd", "osv", "kev", "epss", "cwe", "exploits", "tracker"];
const STEP = 8 * HOUR;
const STEPS = (30 * DAY) / STEP;
const CVES = [...ids(40, 2002), ...ids(80, 2003)];
const SCORES = [3.7, 5.3, 7.5, 9.8];

const FAULTS = [
  status(500),
  status(524),
  status(429, { "retry-after": "3000" }),
  (response) => response.end("<html>Sign in to the proxy</html>"),
  (response) => response.writeHead(200, { "content-length": 9999 }).write("{", () => response.destroy()),
];
const FAILING_PATHS = [
  /^raw/,
  /CVE-.*json/,
  /^releases/,
  /^assets/,
  /nvd-api/,
  /^nvd\//,
  /all\.zip/,
  /\.csv$/,
  /^osv/,
  /^epss/,
  /^kev/,
  /^cwe/,
  /^exploits/,
  /^github/,
];

function randomOf(seed) {
  let drawn = 0;
  const below = (count) => keyHash(`${seed} ${drawn++}`) % count;
  const one = (items) => items[below(items.length)];
  return { below, one, some: (items, count) => [...new Set(Array.from({ length: count }, () => one(items)))] };
}

const inDebian = (id, fixed) => advisory(id, { affected: [entry("Debian:12", "curl", "0", `${fixed}-1`)] });

/** Adds the sources whose files stay as the sample has them, and the tracker's issues. */
async function addStillSources(upstreams, issues) {
  const sample = scratchFolder();
  await writeSample(sample);
  const changing = upstreams.file.bind(upstreams);
  upstreams.file = (path) => {
    if (path.startsWith("github/")) return JSON.stringify([...issues.values()]);
    return /^(cwe|exploits)\//.test(path) ? readFileSync(join(sample, path)) : changing(path);
  };
}

/** Makes one step's changes. Day 10 renames Debian's ids, and day 20 touches all of NVD. */
function change(upstreams, issues, { below, one, some }, step) {
  const day = (step * STEP) / DAY;
  upstreams.changeCves(some(CVES, 4).map((id) => cve(id, { score: one(SCORES) })));
  upstreams.changeNvd((day === 20 ? CVES : some(CVES, 4)).map((id) => nvd(id, { score: one(SCORES) })));
  const withdrawn = below(6) === 0 ? iso(upstreams.now) : undefined;
  upstreams.changeOsv("npm", [
    advisory(`GHSA-${below(60)}`, { name: `widget${below(9)}`, aliases: [one(CVES)], withdrawn }),
  ]);
  if (day === 10) {
    const old = [...upstreams.osv.get("Debian").keys()];
    upstreams.osv.get("Debian").clear();
    upstreams.changeOsv(
      "Debian",
      old.map((id) => inDebian(`DEBIAN-${id}`, 2)),
    );
  }
  upstreams.changeOsv(
    "Debian",
    some(CVES, 2).map((id) => inDebian(day < 10 ? id : `DEBIAN-${id}`, below(9))),
  );
  const number = 1 + below(20);
  issues.set(number, {
    number,
    title: one(CVES),
    state: one(["open", "closed"]),
    created_at: iso(START),
    updated_at: iso(upstreams.now),
  });

  if (!Number.isInteger(day)) return;
  upstreams.rebuildNvdFeeds();
  upstreams.kev.push(kev(CVES[day]));
  upstreams.baselineLag = one([
    { content: 0, name: 0 },
    { content: 1, name: 1 },
    { content: 1, name: 0 },
  ]);
  if (day === 0 || below(8) > 0) upstreams.publishEpss(CVES.map((id) => [id, below(100) / 100, 0.5]));
}

/** Returns what a store says now, without what depends on when it first saw each thing. */
async function presentOf(lake) {
  const queries = [
    "SELECT source, kind, id, arg_max_null(hash, generation) AS hash FROM observations WHERE source <> 'epss' GROUP BY ALL HAVING arg_max_null(hash, generation) IS NOT NULL",
    "SELECT * EXCLUDE (first_seen_at) FROM cves",
    ...["advisories", "advisory_packages", "cve_scores", "kev", "epss_latest", "exploits", "pkgset_issues"].map(
      (table) => `FROM ${table}`,
    ),
  ];
  const tables = await Promise.all(queries.map((query) => lake.sql(`${query} ORDER BY ALL`)));
  const { packages, search } = (await contentsOf(lake)).packs;
  return { tables, packages, search };
}

test.each([1, 2])(
  "after 30 days of changes and faults with seed %i, the store equals a fresh load",
  async (seed) => {
    const [upstreams, lake, fresh] = await Promise.all([MovingUpstreams.start(), Lake.open(), Lake.open()]);
    const random = randomOf(seed);
    const issues = new Map();
    await addStillSources(upstreams, issues);
    upstreams.changeCves(
      CVES.slice(0, 60).map((id) => cve(id)),
      START - 9 * DAY,
    );
    upstreams.changeNvd(
      CVES.slice(0, 60).map((id) => nvd(id)),
      START - 9 * DAY,
    );
    upstreams.nvdPageSize = 30;
    const ingest = (into) => into.ingest(upstreams, { sources: SOURCES, now: iso(upstreams.now) });

    let failedRuns = 0;
    let outages = [];
    for (let step = 0; step < STEPS; step++) {
      change(upstreams, issues, random, step);
      // Each step starts an outage, which lasts for up to two days, and spares some requests if it is a partial one.
      const outage = {
        paths: random.one(FAILING_PATHS),
        fault: random.one(FAULTS),
        isPartial: random.below(2),
        until: step + random.below(6),
      };
      outages = [...outages, outage].filter(({ until }) => until >= step);
      upstreams.fault = (path) =>
        outages.find(({ paths, isPartial }) => paths.test(path) && (!isPartial || keyHash(`${step} ${path}`) % 2))
          ?.fault;
      upstreams.now += STEP;
      const { errors, compactionDue } = await ingest(lake);
      if (errors.length > 0) failedRuns++;
      if (compactionDue) await lake.compact(6);
    }

    upstreams.fault = () => undefined;
    upstreams.now += STEP;
    expect([(await ingest(lake)).errors, (await ingest(fresh)).errors]).toEqual([[], []]);
    expect(failedRuns).toBeGreaterThan(STEPS / 3);
    expect(await presentOf(lake)).toEqual(await presentOf(fresh));
    const days = await lake.column("SELECT DISTINCT score_date::VARCHAR FROM epss ORDER BY 1");
    expect(days).toEqual([...upstreams.epssDays.keys()].filter((day) => day >= days[0]));
  },
  600_000,
);
