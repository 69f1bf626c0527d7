import type { Client, Workflow, WorkflowHandle, WorkflowResultType } from "@temporalio/client";
import { randomBytes } from "node:crypto";
import { storeName } from "../../buckets/generations/generations.js";
import { iso, SECOND } from "../../domain/common/time.js";
import type { IngestRequest } from "../../domain/ingest/request.js";
import { openStore } from "../../features/schema.js";
import type { DatasetStore } from "../../warehouse/datasets/schema.js";
import type * as workflows from "../../workflows/index.js";
import type { DigestRequest } from "../../workflows/notifications/mail.js";
import type { Lifetime } from "../process/lifetime.js";
import type { Settings } from "../settings/settings.js";
import { choicesOf, originOf, siteUrl, storeSettings } from "../settings/wiring.js";
import { connectClient } from "./client.js";
import { findRunningServer, startTemporaryServer } from "./dev-server.js";
import { showProgress } from "./progress.js";

type Workflows = typeof workflows;

/** Temporal lists a worker for minutes after it died, so a run that nobody picks up gets a worker of its own. */
const PICK_UP_WITHIN = 5 * SECOND;

/** A workflow that no worker has picked up has at most this many events in its history. */
const EVENTS_BEFORE_PICK_UP = 3;

async function findOrStartServer(settings: Settings, lifetime: Lifetime): Promise<string> {
  const running = await findRunningServer(settings);
  const server = running ?? (await startTemporaryServer(settings, lifetime));
  return server.address;
}

/** A store and the Temporal server that does its work. */
export class Session {
  private worker: Promise<void> | undefined;

  private constructor(
    readonly client: Client,
    readonly store: DatasetStore,
    readonly name: string,
    private readonly address: string,
    private readonly settings: Settings,
    private readonly lifetime: Lifetime,
  ) {}

  /** Connects to `address`, or else to `--temporal`, to the server that runs for this data, or to a new one. */
  static async open(settings: Settings, lifetime: Lifetime, address?: string): Promise<Session> {
    const store = await openStore(storeSettings(settings));
    const name = await storeName(store.bucket);
    const server = address ?? settings.temporal ?? (await findOrStartServer(settings, lifetime));
    const client = await connectClient(server, settings, lifetime);
    return new Session(client, store, name, server, settings, lifetime);
  }

  get request(): Omit<IngestRequest, "sources"> {
    const { settings } = this;
    return { store: this.name, origin: originOf(settings), now: settings.now ?? undefined, ...choicesOf(settings) };
  }

  get digestRequest(): DigestRequest {
    return { store: this.name, baseUrl: siteUrl(this.settings), now: this.settings.now ?? undefined };
  }

  /** Starts a worker in this process, once. A command that reports failures itself logs at the level "error". */
  work(logLevel: "info" | "error"): Promise<void> {
    this.worker ??= this.loadAndStartWorker(logLevel);
    return this.worker;
  }

  /** Runs a workflow to its end, and shows its progress. If this command is interrupted, the workflow is terminated. */
  async run<Name extends keyof Workflows>(
    type: Name,
    summary: string,
    ...args: Parameters<Workflows[Name]>
  ): Promise<WorkflowResultType<Workflows[Name]>> {
    const { client, name } = this;
    if (!this.worker && !(await this.hasWorkers())) await this.work("error");
    const workflowId = `${name}/${type}/${iso(Date.now()).slice(0, 19)}Z-${randomBytes(2).toString("hex")}`;
    const handle = await client.workflow.start<Workflow>(type, {
      workflowId,
      taskQueue: name,
      args,
      staticSummary: summary,
    });
    let finished = false;
    this.lifetime.defer(() => finished || handle.terminate("The command was interrupted."));
    const stopProgress = showProgress(client, name);
    const fallbackWorker = setTimeout(() => void this.workIfNotPickedUp(handle).catch(() => undefined), PICK_UP_WITHIN);
    try {
      return (await handle.result()) as WorkflowResultType<Workflows[Name]>;
    } finally {
      finished = true;
      clearTimeout(fallbackWorker);
      stopProgress();
    }
  }

  private async loadAndStartWorker(logLevel: "info" | "error"): Promise<void> {
    const [{ startWorker }, { openLog }] = await Promise.all([import("./worker.js"), import("../terminal/log.js")]);
    const { address, store, name, settings, lifetime } = this;
    await startWorker({ address, store, name }, settings, openLog(settings, lifetime, logLevel), lifetime);
  }

  private async workIfNotPickedUp(handle: WorkflowHandle): Promise<void> {
    const { historyLength } = await handle.describe();
    if (historyLength <= EVENTS_BEFORE_PICK_UP) await this.work("error");
  }

  private async hasWorkers(): Promise<boolean> {
    const { namespace } = this.client.options;
    const { pollers } = await this.client.workflowService.describeTaskQueue({
      namespace,
      taskQueue: { name: this.name },
    });
    return pollers.length > 0;
  }
}
