import { existsSync, rmSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { CORPUS } from "../support/corpus.js";
import { scratchFolder } from "../support/processes.js";
import { benchDigest } from "./digest.js";
import { benchIngest } from "./ingest.js";
import { benchLookups } from "./lookups.js";
import { benchMapping } from "./mapping.js";
import { benchQueries } from "./queries.js";
import { benchScans } from "./scans.js";

const { values } = parseArgs({
  options: {
    mirror: { type: "string", default: join(CORPUS, "mirror") },
    rounds: { type: "string", default: "3" },
    data: { type: "string" },
    only: { type: "string" },
  },
});
const [mirror, rounds] = [resolve(values.mirror), Number(values.rounds)];
if (!existsSync(mirror)) {
  console.error(`There is no mirror at ${mirror}. Name one with: npm run bench -- --mirror DIR`);
  process.exit(2);
}

console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}; medians of ${rounds} rounds`,
);
process.env.TEST_SCRATCH = scratchFolder();
try {
  // With --data, a store that already holds the mirror is used and only the reads are measured.
  const data = values.data ?? (await benchIngest(mirror, rounds));
  const benches = {
    lookups: benchLookups,
    scans: benchScans,
    queries: benchQueries,
    mapping: benchMapping,
    digest: benchDigest,
  };
  for (const name of values.only?.split(",") ?? Object.keys(benches)) await benches[name]({ data, mirror, rounds });
} finally {
  rmSync(process.env.TEST_SCRATCH, { recursive: true, force: true });
}
