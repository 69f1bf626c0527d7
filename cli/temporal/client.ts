import { Client, Connection } from "@temporalio/client";
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../domain/common/errors.js";
import { SECOND } from "../../domain/common/time.js";
import { rootMessage } from "../../workflows/support/failures.js";
import type { Lifetime } from "../process/lifetime.js";
import type { Settings } from "../settings/settings.js";
import { readSecurityOptions } from "./security.js";

/** How long to wait for a connection, and then for a server that has just started to register its namespace. */
const CONNECT_WITHIN = 10 * SECOND;

export async function connectClient(address: string, settings: Settings, lifetime: Lifetime): Promise<Client> {
  const namespace = settings["temporal-namespace"];
  const connection = await Connection.connect({
    address,
    connectTimeout: CONNECT_WITHIN,
    ...readSecurityOptions(settings),
  }).catch((error: unknown) => {
    throw new Refusal(
      `No Temporal server answers at ${address} (${rootMessage(error)}). Check --temporal, and its TLS settings and API key.`,
    );
  });
  lifetime.defer(() => connection.close());
  const deadline = Date.now() + CONNECT_WITHIN;
  for (;;) {
    try {
      await connection.workflowService.describeNamespace({ namespace });
      return new Client({ connection, namespace });
    } catch (error) {
      if (Date.now() > deadline)
        throw new Refusal(
          `The namespace "${namespace}" cannot be used (${rootMessage(error)}). Check --temporal-namespace${settings["temporal-api-key"] === null ? "" : " and --temporal-api-key"}.`,
        );
      await sleep(100);
    }
  }
}
