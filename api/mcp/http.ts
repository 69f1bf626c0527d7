import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { parseDocument } from "../../domain/sbom/document.js";
import type { RequestContext } from "../http/middleware/state.js";
import { readBody } from "../http/request-body.js";
import type { Services } from "../http/services.js";
import { mcpServer } from "./server.js";

/** A message is parsed on the main thread, so it must be small. Larger SBOMs go to /sbom/scan. */
const MAX_MESSAGE_BYTES = 8 << 20;

/** Answers one MCP message over HTTP. No session is kept, so any replica can take any message. */
export async function answerMcp(ctx: RequestContext, services: Services): Promise<void> {
  const body = await readBody(ctx.req, MAX_MESSAGE_BYTES, `${MAX_MESSAGE_BYTES >> 20} MiB`);
  const message = parseDocument(body, "Send JSON-RPC.");
  const server = mcpServer(services, { client: ctx.state.client, isLimited: true });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  ctx.res.on("close", () => void server.close());
  await server.connect(transport);
  ctx.respond = false;
  await transport.handleRequest(ctx.req, ctx.res, message);
}
