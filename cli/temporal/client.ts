import { Client, Connection } from "@temporalio/client";
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../domain/common/errors.js";
import { SECOND } from "../../domain/common/time.js";
import { rootMessage } from "../../workflows/support/failures.js";
import type { Lifetime } from "../process/lifetime.js";
import type { Settings } from "../settings/settings.js";
import { securityOf } from "./security.js";

/** Also the time that a server which has just started gets to register its namespace. */
const PATIENCE = 10 * SECOND;

export async function connectClient(address: string, settings: Settings, lifetime: Lifetime): Promise<Client> {
  const namespace = settings["temporal-namespace"];
  const connection = await Connection.connect({ address, connectTimeout: PATIENCE, ...securityOf(settings) }).catch(
    (error: unknown) => {
      throw new Refusal(
        `No Temporal server answers at ${address} (${rootMessage(error)}). Check --temporal, and its TLS settings and API key.`,
      );
    },
  );
  lifetime.defer(() => connection.close());
  for (const deadline = Date.now() + PATIENCE; ;) {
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
