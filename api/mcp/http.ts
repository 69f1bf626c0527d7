import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { parseDocument } from "../../domain/sbom/document.js";
import type { RequestContext } from "../http/middleware/state.js";
import { readBody } from "../http/request-body.js";
import type { Services } from "../http/services.js";
import { mcpServer } from "./server.js";
import { once } from "node:events";
import { HttpExchange } from "../http/exchange.js";
import { refuseForeignOrigin } from "../http/origin.js";

/** A message is parsed on the main thread, so it must be small. Larger SBOMs go to /sbom/scan. */
const MAX_MESSAGE_BYTES = 8 << 20;

/** Answers one MCP message over HTTP. No session is kept, so any replica can take any message. */
export async function answerMcp(ctx: RequestContext, services: Services): Promise<void> {
  refuseForeignOrigin(ctx.req, services.settings.baseUrl);
  const exchange = new HttpExchange(ctx.res, services.memory);
  const { memory } = exchange;
  try {
    const body = await readBody(ctx.req, {
      maxBytes: MAX_MESSAGE_BYTES,
      limit: `${MAX_MESSAGE_BYTES >> 20} MiB`,
      memory,
    });
    const message = parseDocument(body, "Send JSON-RPC.");
    const server = mcpServer(
      services,
      { client: ctx.state.client, identity: ctx.state.identity, isLimited: true },
      memory,
    );
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
    // Closing the server also cancels the tool that it is running.
    ctx.res.on("close", () => void server.close());
    await server.connect(transport);
    ctx.respond = false;
    await Promise.race([transport.handleRequest(ctx.req, ctx.res, message), once(exchange.signal, "abort")]);
  } finally {
    exchange.end();
  }
}
