import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { once } from "node:events";
import { mcpServer } from "../../api/mcp/server.js";
import { SECOND } from "../../domain/common/time.js";
import { LOCAL_OPERATOR, openLocalServices } from "../server/local-api.js";
import type { Run } from "./run.js";

export const run: Run = async (settings, _, lifetime) => {
  const services = await openLocalServices(settings, lifetime);
  const server = mcpServer(services, LOCAL_OPERATOR, services.memory.reserve());
  await server.connect(new StdioServerTransport());
  await once(process.stdin, "end");
  // Wait briefly, so that answers that are under way still go out.
  await once(process, "beforeExit", { signal: AbortSignal.timeout(2 * SECOND) }).catch(() => undefined);
  return 0;
};
