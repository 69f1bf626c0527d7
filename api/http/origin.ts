// A browser sends requests for any page that it shows. Without this check, a page on another site could have it change
// state here, or use MCP, on a server that only the browser's machine can reach.
import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { ApiError } from "./errors.js";

/** Whether a host cannot be an attacker's name that was pointed at this server (DNS rebinding). */
function isFixedHost({ hostname }: URL): boolean {
  return hostname === "localhost" || isIP(hostname.replace(/^\[|\]$/g, "")) !== 0;
}

/** Throws a 403 for a request that a page of another site has sent. Programs other than browsers send no `Origin`. */
export function refuseForeignOrigin({ headers: { origin, host } }: IncomingMessage, baseUrl: string): void {
  if (origin === undefined || origin === new URL(baseUrl).origin) return;
  const sender = URL.canParse(origin) ? new URL(origin) : null;
  if (sender && sender.host === host && isFixedHost(sender)) return;
  const hint = `This server's own pages are at ${baseUrl}. If that is not where you opened it, set --base-url.`;
  throw new ApiError(403, "Requests from the pages of other sites are refused here", { code: "FOREIGN_ORIGIN", hint });
}
