import type { Client } from "@temporalio/client";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { storeName } from "../../buckets/generations/generations.js";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { SECOND } from "../../domain/common/time.js";
import type { IngestRequest } from "../../domain/ingest/request.js";
import { type WorkflowClient, WorkflowsUnavailable } from "../../features/workflow-client.js";
import { Unreachable } from "../../sources/errors.js";
import type { DatasetStore } from "../../warehouse/datasets/schema.js";
import { rootMessage } from "../../workflows/support/failures.js";
import type { Lifetime } from "../process/lifetime.js";
import type { Settings } from "../settings/settings.js";
import { originOf } from "../settings/wiring.js";
import { isChosen } from "../../domain/ingest/choice.js";

/** How long the API waits for a workflow to start, and then for it to end. */
const WAIT = 20 * SECOND;
/** Temporal is asked for progress this often at most, however many visitors the status page has. */
const PROGRESS_KEPT = 2 * SECOND;

/** Returns the API's way to run workflows. It connects on first use, so that reads work while Temporal is down. */
export function temporalJobs(settings: Settings, store: DatasetStore, lifetime: Lifetime): WorkflowClient {
  const origin = originOf(settings);
  let connected: { address: string; client: Promise<Client> } | undefined;

  async function findAddress(): Promise<string | undefined> {
    if (settings.temporal !== null) return settings.temporal;
    const { findRunningServer } = await import("./dev-server.js");
    const server = await findRunningServer(settings);
    return server?.address;
  }

  async function connect(): Promise<Client> {
    const address = await findAddress();
    if (address === undefined)
      throw new Refusal(
        'none is running yet. If "vulnlake up" is starting, ask again shortly; otherwise run it, or give --temporal',
      );
    const { connectClient } = await import("./client.js");
    if (connected?.address !== address) connected = { address, client: connectClient(address, settings, lifetime) };
    return connected.client.catch((error: unknown) => {
      connected = undefined;
      throw error;
    });
  }

  /** Starts a workflow, unless its id was used before, and waits a limited time for it to end. */
  async function run(
    type: string,
    id: string,
    summary: string,
    argsFor: (name: string) => unknown[],
  ): Promise<"done" | "running" | "duplicate"> {
    let result: Promise<unknown>;
    try {
      const client = await connect();
      const name = await storeName(store.bucket);
      const options = {
        workflowId: `${name}/${id}`,
        taskQueue: name,
        args: argsFor(name),
        staticSummary: summary,
        workflowIdReusePolicy: "REJECT_DUPLICATE",
      } as const;
      const handle = await client.withDeadline(Date.now() + WAIT, () => client.workflow.start(type, options));
      result = handle.result();
    } catch (error) {
      if (error instanceof Error && error.name === "WorkflowExecutionAlreadyStartedError") return "duplicate";
      throw new WorkflowsUnavailable(`This needs a Temporal server: ${messageOf(error)}`);
    }
    const ended = result.then(
      () => "done" as const,
      (error: unknown) => Promise.reject(new Unreachable(rootMessage(error))),
    );
    return Promise.race([ended, sleep(WAIT, "running" as const, { ref: false })]);
  }

  async function readProgress(): Promise<string[]> {
    const client = await connect();
    const { readStoreProgress } = await import("./progress.js");
    return readStoreProgress(client, await storeName(store.bucket));
  }

  let lastProgress: { at: number; lines: Promise<string[]> } | undefined;

  return {
    canRefresh: origin.mirror !== null || !origin.offline,
    progress() {
      if (!lastProgress || Date.now() - lastProgress.at > PROGRESS_KEPT) {
        const gaveUp = sleep(PROGRESS_KEPT, [], { ref: false });
        lastProgress = { at: Date.now(), lines: Promise.race([readProgress().catch(() => []), gaveUp]) };
      }
      return lastProgress.lines;
    },
    async sendWelcome(id, baseUrl) {
      const outcome = await run("welcome", `welcome/${randomUUID()}`, "Mail a subscriber its link", () => [
        id,
        baseUrl,
      ]);
      if (outcome !== "done") throw new Unreachable("no worker sent it in time");
    },
    refreshCve: (id, round) =>
      run("ingest", `refresh/${id}/${round}`, `Read ${id} again`, (name) => [
        {
          store: name,
          sources: ["cvelist", "nvd"].filter((source) => isChosen(settings.sources, source)),
          origin,
          only: id,
          now: settings.now ?? undefined,
        } satisfies IngestRequest,
      ]),
  };
}
