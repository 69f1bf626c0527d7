import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { once } from "node:events";
import { createServices } from "../../api/app.js";
import { mcpServer } from "../../api/mcp/server.js";
import { SECOND } from "../../domain/time.js";
import { apiSettings, openApiParts } from "../api-server.js";
import { openLog } from "../log.js";
import type { Run } from "../main.js";
import { siteUrl } from "../wiring.js";

export const run: Run = async (settings, _, lifetime) => {
  const parts = await openApiParts(settings, openLog(settings, lifetime, "warn"), lifetime);
  const server = mcpServer(createServices(apiSettings(settings, siteUrl(settings), "private"), parts));
  await server.connect(new StdioServerTransport());
  await once(process.stdin, "end");
  // Answers that are under way still go out.
  await once(process, "beforeExit", { signal: AbortSignal.timeout(2 * SECOND) }).catch(() => undefined);
  return 0;
};
