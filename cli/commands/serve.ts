import cluster from "node:cluster";
import type { Logger } from "pino";
import type { Scraper } from "../../api/http/metrics.js";
import type { Lifetime } from "../process/lifetime.js";
import type { Settings } from "../settings/settings.js";
import { openLog } from "../terminal/log.js";
import { say } from "../terminal/terminal.js";
import type { Run } from "./run.js";

export const run: Run = async (settings, _, lifetime) => {
  const log = openLog(settings, lifetime);
  if (settings.processes === 1) say(...(await serve(settings, log, lifetime)));
  else {
    const { reportStarted, sharedScrape, superviseServers } = await import("../server/cluster.js");
    if (cluster.isPrimary) say(...(await superviseServers(settings.processes, log, lifetime)));
    else reportStarted(await serve(settings, log, lifetime, sharedScrape));
  }
  return lifetime.untilSignalled();
};

/** Starts the API in this process, and returns the lines that announce it. */
async function serve(settings: Settings, log: Logger, lifetime: Lifetime, scraper?: Scraper): Promise<string[]> {
  const { describeApi, startApi } = await import("../server/api-server.js");
  const api = await startApi(settings, log, lifetime, scraper);
  const { manifest, lastError } = api.watcher;
  if (lastError !== null)
    return [...describeApi(api), `The store cannot be read, and is being tried again: ${lastError}`];
  const empty = 'The store is empty, so data routes answer 503 until "vulnlake ingest" or a worker has filled it.';
  return [...describeApi(api), ...(manifest.generation === 0 ? [empty] : [])];
}
