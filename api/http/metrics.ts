import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";
import { SECOND } from "../../domain/common/time.js";
import { describeSources } from "../../features/status/sources.js";
import type { Services } from "./services.js";

type SourceRow = ReturnType<typeof describeSources>[number];

/**
 * Creates the function that answers `/metrics`, given this process's registry. When several processes share a port, it
 * reports the metrics of all of them.
 */
export type Scraper = (own: Registry) => () => Promise<string>;

export class Metrics {
  readonly registry = new Registry();
  readonly scrape: () => Promise<string>;
  private readonly durations: Histogram;
  private readonly cacheHits: Counter;

  constructor(services: Services, scraper: Scraper = (own) => () => own.metrics()) {
    this.scrape = scraper(this.registry);
    const registers = [this.registry];
    collectDefaultMetrics({ register: this.registry });
    this.durations = new Histogram({
      name: "vulnlake_http_request_duration_seconds",
      help: "Time taken to answer",
      labelNames: ["method", "route", "status"],
      buckets: [0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
      registers,
    });
    this.cacheHits = new Counter({
      name: "vulnlake_response_cache_hits_total",
      help: "Answers from the response cache",
      registers,
    });

    registerStoreGauges(this.registry, services);
  }

  observe(labels: { method: string; route: string; status: number }, milliseconds: number, cacheHit: boolean): void {
    this.durations.observe(labels, milliseconds / SECOND);
    if (cacheHit) this.cacheHits.inc();
  }
}

/** Registers the gauges for the store and its sources. Their values are read at each scrape. */
function registerStoreGauges(registry: Registry, { watcher, settings, preparer }: Services): void {
  const gauge = (name: string, help: string, labelNames: string[], collect: (gauge: Gauge) => void): void => {
    const metric: Gauge = new Gauge({
      name: `vulnlake_${name}`,
      help,
      labelNames,
      registers: [registry],
      aggregator: "max",
      collect: () => collect(metric),
    });
  };
  // An unknown value is left out, so that nobody mistakes it for zero.
  const perSource = (name: string, help: string, value: (source: SourceRow) => number | null): void =>
    gauge(`source_${name}`, help, ["source"], (metric) => {
      metric.reset();
      for (const source of describeSources(watcher.manifest, settings.now())) {
        const known = value(source);
        if (known !== null) metric.set({ source: source.name }, known);
      }
    });
  gauge("generation", "The generation being served", [], (metric) => metric.set(watcher.manifest.generation));
  gauge("store_trouble", "1 while the newest generation cannot be had", [], (metric) =>
    metric.set(Number(watcher.lastError !== null)),
  );
  gauge("files_to_prepare", "Files of documents that look-ups still read in their stored form", [], (metric) =>
    metric.set(preparer?.waiting ?? 0),
  );

  perSource("loaded", "1 once a full copy is in", ({ loaded }) => Number(loaded));
  perSource("failing", "1 if the last attempt at any part failed", ({ state }) => Number(state === "failing"));
  perSource("stale", "1 if the data is too old", ({ stale }) => Number(stale));
  perSource("records", "Current records", ({ records }) => records);
  perSource("quarantined", "Records that could not be read", ({ quarantined }) => quarantined);
  const secondsSince = (time: string | null | undefined): number | null =>
    time ? Math.max(0, settings.now() - Date.parse(time)) / SECOND : null;
  perSource("age_seconds", "Age of the newest record", ({ dataAsOf }) => secondsSince(dataAsOf));
  perSource("unchecked_seconds", "Time since the upstream last answered", ({ checkedAt }) => secondsSince(checkedAt));
  perSource("failing_seconds", "How long it has been failing", ({ lastError }) => secondsSince(lastError?.since) ?? 0);
  perSource(
    "failing_parts",
    "Parts whose last attempt failed",
    ({ parts }) => parts.filter(({ state }) => state === "failing").length,
  );
}
