// With `serve --processes N`, a supervisor keeps N servers running on a shared port, and adds up their metrics.
import cluster, { type Worker } from "node:cluster";
import { once } from "node:events";
import type { Logger } from "pino";
import { AggregatorRegistry, type Registry } from "prom-client";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { SECOND } from "../../domain/common/time.js";
import type { Lifetime } from "../process/lifetime.js";

type Message = { started: string[] } | { scrape: true } | { scraped: string | null };

const RESTART_AFTER = SECOND;

/** Starts one server process. Resolves with the lines that announce it, or with null if it exits before that. */
function forkServer(metrics: { clusterMetrics(): Promise<string> }, log: Logger): Promise<string[] | null> {
  return new Promise((resolve) => {
    const server = cluster.fork();
    server.on("error", (error) => log.warn({ cause: messageOf(error) }, "a server process cannot be reached"));
    server.on("message", (message: Message) => {
      if ("started" in message) resolve(message.started);
      if ("scrape" in message)
        void metrics
          .clusterMetrics()
          .catch(() => null)
          .then((scraped) => server.send({ scraped } satisfies Message));
    });
    server.on("exit", () => resolve(null));
  });
}

async function stopServers(): Promise<void> {
  const running = Object.values(cluster.workers ?? {}).filter((server): server is Worker => server?.isDead() === false);
  for (const server of running) server.process.kill("SIGTERM");
  await Promise.all(running.map((server) => once(server, "exit")));
}

/**
 * Starts `count` servers, and restarts any that ends. Once all of them answer, returns the lines that announce the
 * first. They start one after another, so that only the first has to fill the cache.
 */
export async function superviseServers(count: number, log: Logger, lifetime: Lifetime): Promise<string[]> {
  const metrics = new AggregatorRegistry();
  lifetime.defer(stopServers);
  const startOrRefuse = async (): Promise<string[]> => {
    const announcement = await forkServer(metrics, log);
    if (announcement === null) throw new Refusal("A server process did not start.");
    return announcement;
  };
  const lines = await startOrRefuse();
  cluster.on("exit", ({ process: { pid } }, code, signal) => {
    if (lifetime.ending) return;
    log.error({ pid, code, signal }, "a server process ended, and is started again");
    setTimeout(() => {
      if (!lifetime.ending) void forkServer(metrics, log);
    }, RESTART_AFTER);
  });
  for (let started = 1; started < count; started++) await startOrRefuse();
  return lines;
}

export function reportStarted(lines: string[]): void {
  process.send?.({ started: lines } satisfies Message);
}

/** Returns the function with which one server gets the metrics of all of them, by asking the supervisor. */
export function sharedScrape(own: Registry): () => Promise<string> {
  AggregatorRegistry.setRegistries(own);
  // Creating a registry has the side effect that this process answers the supervisor's requests for metrics.
  new AggregatorRegistry();
  const waiting: ((scraped: string | null) => void)[] = [];
  process.on("message", (message: Message) => {
    if ("scraped" in message) waiting.shift()?.(message.scraped);
  });
  return async () => {
    process.send?.({ scrape: true } satisfies Message);
    const scraped = await new Promise<string | null>((answer) => waiting.push(answer));
    if (scraped === null) throw new Error("A server process did not give its metrics.");
    return scraped;
  };
}
