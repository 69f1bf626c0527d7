// Finds out who is calling, from a token or from the site's session cookie.
import type { IncomingHttpHeaders } from "node:http";
import { TOKEN_PREFIX } from "../../../features/access/tokens.js";
import { unauthorized } from "../access.js";
import type { Services } from "../services.js";
import type { Layer } from "./state.js";

export const SESSION_COOKIE = "vulnlake_session";

/** Returns the token in a request. Any other credential is meant for a proxy or for GitHub, and is passed over. */
function tokenIn(headers: IncomingHttpHeaders): string | undefined {
  const bearer = /^bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
  return [bearer, headers["x-api-key"]].flat().find((credential) => credential?.startsWith(TOKEN_PREFIX));
}

/** A token that does not work is refused on every route, so that its holder learns of it. An old cookie is ignored. */
export function authenticate({ tokens, sessions, settings }: Services): Layer {
  return async (ctx, next) => {
    const { headers } = ctx.req;
    const token = tokenIn(headers);
    const session = headers.cookie === undefined ? undefined : ctx.cookies.get(SESSION_COOKIE);
    if (token !== undefined) {
      ctx.state.identity = await tokens.identify(token, settings.now());
      if (!ctx.state.identity) throw unauthorized("This token is not known here, was removed, or has expired");
    } else if (session) {
      ctx.state.identity = await sessions.identify(session, settings.now());
    }
    return next() as Promise<void>;
  };
}
