import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { parseDocument } from "../../domain/sbom/document.js";
import { ApiError } from "../http/errors.js";
import type { Limiter } from "../http/limits.js";
import type { RequestContext } from "../http/middleware/state.js";
import { readBody } from "../http/request-body.js";
import { API_PREFIX } from "../http/route.js";
import type { Services } from "../http/services.js";
import { mcpServer } from "./server.js";

/** It is parsed on the thread that answers look-ups. Larger SBOMs go to /sbom/scan. */
const MAX_MESSAGE_BYTES = 8 << 20;

/** Stateless, so any replica can take any message. */
export async function answerMcp(ctx: RequestContext, services: Services, limiter: Limiter): Promise<void> {
  const { client } = ctx.state;
  const message = parseDocument(
    await readBody(ctx.req, MAX_MESSAGE_BYTES, `${MAX_MESSAGE_BYTES >> 20} MiB`),
    "Send JSON-RPC.",
  );
  const server = mcpServer(services, ({ path, limit = "default" }) => {
    if (limiter.edge(client, API_PREFIX + path)?.exceeded || limiter.spend(client, limit, 1).exceeded)
      throw new ApiError(429, "Too many requests", { code: "RATE_LIMITED" });
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  ctx.res.on("close", () => void server.close());
  await server.connect(transport);
  ctx.respond = false;
  await transport.handleRequest(ctx.req, ctx.res, message);
}
