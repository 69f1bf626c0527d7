import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { segmentsOf } from "../../buckets/generations/manifest.js";
import { SpoolFile } from "../../buckets/storage/spool-file.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { CVES } from "../../features/cves/stored/datasets.js";
import { advisoryById } from "../../features/packages/advisories.js";
import { Generation } from "../../warehouse/generations/generation.js";
import { Database } from "../../warehouse/sql/database.js";
import { tableQuery } from "../../warehouse/sql/views.js";
import { storeIn } from "../support/lake.js";
import { scratchFolder, serve, vulnlakeJson } from "../support/processes.js";
import { latencies, picker, warmPageCache } from "./load.js";
import { median, MIB, milliseconds, peakMemory, percentile, repeat, report, timed } from "./report.js";

// prettier-ignore
const QUERIES = ["log4j", "log4j-core", "Log4Shell", "xz backdoor", "CVE-2024-3094", "GHSA-jfh8-c2jp-5v3q", "deserializ", '"use after free"', "sql injection",
  "openssl", "prototype pollution", "wordpress plugin", "buffer overflow", "kernel race", "path traversal", '"remote code execution"', "xss", "jenkins", "heartbl", "denial of service"];
const LARGEST_CVES = `(SELECT id FROM cves ORDER BY length(description) DESC LIMIT 50)
  UNION (SELECT cve_id FROM pkgset_mappings GROUP BY 1 ORDER BY count(*) DESC LIMIT 50)
  UNION (SELECT other_id FROM aliases JOIN advisory_packages USING (advisory_id) JOIN cves ON id = other_id GROUP BY 1 ORDER BY count(*) DESC LIMIT 50)`;
export const SEARCHES = ["date", "relevance", "severity"].flatMap((order) =>
  QUERIES.map((query) => `/api/v1/search?q=${encodeURIComponent(query)}&sort=${order}`),
);

/** The yardstick holds the same text in memory, and filters and sorts all of it. */
async function scanSeconds(data) {
  return (await Generation.latest(await storeIn(data))).use(async (generation) => {
    const database = await Database.open({ memory_limit: "4GB" });
    const path = join(scratchFolder(), "advisories.json");
    const file = new SpoolFile(path);
    const source = await generation.database();
    for (const { id } of await source.rows("SELECT id FROM advisories WHERE withdrawn_at IS NULL")) {
      const { title, description, publishedAt } = advisoryById(generation, id).advisory;
      file.append(
        Buffer.from(
          `${JSON.stringify({ id, date: publishedAt, text: `${id} ${title} ${description}`.toWellFormed() })}\n`,
        ),
      );
    }
    file.flush();
    const cves = tableQuery(CVES, segmentsOf(generation.manifest, CVES.name), generation.pathOf);
    await database.run(`CREATE TABLE texts AS SELECT id, date, text FROM read_json('${path}', columns = {id: 'VARCHAR', date: 'TIMESTAMP', text: 'VARCHAR'})
      UNION ALL SELECT id, published_at, concat_ws(' ', id, title, description) FROM (${cves}) WHERE list_has_any(sources, ['cvelist', 'nvd'])`);
    const times = await repeat(QUERIES.length, (at) => {
      const words = QUERIES[at].startsWith('"') ? [QUERIES[at].slice(1, -1)] : QUERIES[at].split(" ");
      return timed(() =>
        database.rows(
          `SELECT id, count(*) OVER () FROM texts WHERE ${words.map((word) => `text ILIKE '%${word}%'`).join(" AND ")} ORDER BY date DESC LIMIT 50`,
        ),
      );
    });
    database.close();
    return times.map(({ seconds }) => seconds);
  });
}

export async function benchQueries({ data, rounds, full }) {
  const rows = await vulnlakeJson([
    "sql",
    "SELECT id FROM cves WHERE list_contains(sources, 'cvelist') ORDER BY id",
    "--data",
    data,
  ]);
  const nextId = picker(rows.map(({ id }) => id));
  const scan = percentile(await scanSeconds(data), 0.95);
  const api = await serve(["--data", data, "--no-cache"], { quiet: true });
  const warmed = async (paths) => (await latencies(api.url, paths()), latencies(api.url, paths()));
  const overIds = (pathOf) => warmed(() => Array.from({ length: 500 * rounds }, () => pathOf(nextId())));
  try {
    const search = percentile(await warmed(() => Array(rounds).fill(SEARCHES).flat()), 0.95);
    const least = full ? 20 : 10;
    report(
      "Search, 95th percentile",
      `${milliseconds(search)} against ${milliseconds(scan)}: ${(scan / search).toFixed(1)} times`,
      `at least ${least} times an ILIKE scan`,
      scan >= least * search,
    );
    warmPageCache(data);
    const dossier = median(await overIds((id) => `/api/v1/cve/${id}/dossier`));
    const relations = percentile(await overIds((id) => `/api/v1/relations/${id}?depth=2`), 0.95);
    report(
      "Relations, 95th percentile",
      `${milliseconds(relations)} against ${milliseconds(dossier)}: ${(relations / dossier).toFixed(1)} times`,
      "at most 20 dossiers",
      relations <= 20 * dossier,
    );
    const page = median(await overIds((id) => `/cve/${id}`));
    report(
      "A CVE's page",
      `${milliseconds(page)}: ${(page / dossier).toFixed(1)} times its dossier`,
      "at most 5 times",
      page <= 5 * dossier,
    );
    const largest = await vulnlakeJson(["sql", LARGEST_CVES, "--data", data]);
    const weightOf = async (path) => gzipSync(await (await fetch(api.url + path)).arrayBuffer()).length / 1000;
    const weight =
      (await weightOf("/assets/site.css")) +
      Math.max(...(await mapConcurrently(largest, 1, ({ id }) => weightOf(`/cve/${id}`))));
    report("The heaviest such page", `${Math.round(weight)} KB with its style, gzipped`, "under 150 KB", weight < 150);
    const peak = peakMemory(api.pid);
    if (full)
      report("Peak memory, api, after these", `${Math.round(peak / MIB)} MiB`, "at most 1024 MiB", peak <= 1024 * MIB);
  } finally {
    await api.stop();
  }
}
