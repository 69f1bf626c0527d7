import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { once } from "node:events";
import { createServices } from "../../api/app.js";
import { mcpServer } from "../../api/mcp/server.js";
import { SECOND } from "../../domain/common/time.js";
import { apiSettings, openApiParts } from "../server/api-server.js";
import { siteUrl } from "../settings/wiring.js";
import { openLog } from "../terminal/log.js";
import type { Run } from "./run.js";

export const run: Run = async (settings, _, lifetime) => {
  const parts = await openApiParts(settings, openLog(settings, lifetime, "warn"), lifetime);
  const services = createServices(apiSettings(settings, siteUrl(settings), "private"), parts);
  const server = mcpServer(services, { client: "stdio", isLimited: false }, services.memory.reserve());
  await server.connect(new StdioServerTransport());
  await once(process.stdin, "end");
  // Wait briefly, so that answers that are under way still go out.
  await once(process, "beforeExit", { signal: AbortSignal.timeout(2 * SECOND) }).catch(() => undefined);
  return 0;
};
