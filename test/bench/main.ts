import { existsSync, rmSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { CORPUS } from "../support/corpus.js";
import { scratchFolder } from "../support/processes.js";
import { benchBackfill } from "./backfill.js";
import { benchDigest } from "./digest.js";
import { benchAgeing } from "./full/ageing.js";
import { benchFullSize, cveListOf, syntheticMirror } from "./full/index.js";
import { benchStart } from "./full/start.js";
import { benchIngest } from "./ingest.js";
import { benchLookups } from "./lookups.js";
import { benchMapping } from "./mapping.js";
import { benchProjects } from "./projects.js";
import { benchQueries } from "./queries.js";
import { benchScans } from "./scans.js";
import { benchEcosystemMemory, benchKernelMemory } from "./full/memory.js";
import { benchRequests } from "./requests.js";
import { benchVendors } from "./vendors.js";

const { values } = parseArgs({
  options: {
    mirror: { type: "string", default: join(CORPUS, "mirror") },
    rounds: { type: "string", default: "3" },
    data: { type: "string" },
    only: { type: "string" },
    full: { type: "boolean", default: false },
  },
});
const [from, rounds, { full }] = [resolve(values.mirror), Number(values.rounds), values];
if (!existsSync(from)) {
  console.error(`There is no mirror at ${from}. Name one with: npm run bench -- --mirror DIR`);
  process.exit(2);
}

console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}; medians of ${rounds} rounds${full ? "; SYNTHETIC data" : ""}`,
);
const mirror = full ? await syntheticMirror(from, "full") : from;
const upstream = full ? await cveListOf(mirror, rounds) : null;
process.env.TEST_SCRATCH = scratchFolder();
try {
  const data = values.data ?? scratchFolder();
  const run = { data, from, mirror, upstream, rounds, full };
  const benches = {
    // A store that is there already is used as it is.
    ingest: () => existsSync(join(data, "bucket")) || (full ? benchFullSize : benchIngest)(run),
    ...(full && { start: benchStart }),
    lookups: benchLookups,
    queries: benchQueries,
    scans: benchScans,
    requests: benchRequests,
    projects: benchProjects,
    backfill: benchBackfill,
    vendors: benchVendors,
    ...(full && { ecosystem: benchEcosystemMemory, kernels: benchKernelMemory, ageing: benchAgeing }),
    digest: benchDigest,
    mapping: benchMapping,
  };
  for (const name of new Set(["ingest", ...(values.only?.split(",") ?? Object.keys(benches))]))
    await benches[name](run);
} finally {
  upstream?.stop();
  rmSync(process.env.TEST_SCRATCH, { recursive: true, force: true });
}
