// `serve --processes N`: one process that only keeps N servers running on a shared port, and adds up their metrics.
import cluster, { type Worker } from "node:cluster";
import { once } from "node:events";
import type { Logger } from "pino";
import { AggregatorRegistry, type Registry } from "prom-client";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { SECOND } from "../../domain/common/time.js";
import type { Lifetime } from "../process/lifetime.js";

type Message = { started: string[] } | { scrape: true } | { scraped: string | null };

const RESTART_AFTER = SECOND;

/** Gives what the first server has to say, once all of them answer. They start in turn, so that one fills the cache. */
export async function superviseServers(count: number, log: Logger, lifetime: Lifetime): Promise<string[]> {
  const metrics = new AggregatorRegistry();
  lifetime.defer(() =>
    Promise.all(
      Object.values(cluster.workers ?? {})
        .filter((server): server is Worker => server?.isDead() === false)
        .map((server) => (server.process.kill("SIGTERM"), once(server, "exit"))),
    ),
  );
  const start = (): Promise<string[] | null> =>
    new Promise((settle) => {
      const server = cluster.fork();
      server.on("error", (error) => log.warn({ cause: messageOf(error) }, "a server process cannot be reached"));
      server.on("message", (message: Message) => {
        if ("started" in message) settle(message.started);
        if ("scrape" in message)
          void metrics
            .clusterMetrics()
            .catch(() => null)
            .then((scraped) => server.send({ scraped } satisfies Message));
      });
      server.on("exit", () => settle(null));
    });
  const startOrRefuse = async (): Promise<string[]> =>
    (await start()) ?? Promise.reject(new Refusal("A server process did not start."));
  const lines = await startOrRefuse();
  cluster.on("exit", ({ process: { pid } }, code, signal) => {
    if (lifetime.ending) return;
    log.error({ pid, code, signal }, "a server process ended, and is started again");
    setTimeout(() => void (lifetime.ending || start()), RESTART_AFTER);
  });
  for (let started = 1; started < count; started++) await startOrRefuse();
  return lines;
}

export function reportStarted(lines: string[]): void {
  process.send?.({ started: lines } satisfies Message);
}

/** In one of the servers: a scrape that answers for all of them. */
export function sharedScrape(own: Registry): () => Promise<string> {
  AggregatorRegistry.setRegistries(own);
  // Making one is what has this process answer the supervisor's questions.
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
