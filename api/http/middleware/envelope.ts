import { osvErrorBody } from "../../wire/osv-errors.js";
import { reportedError } from "../errors.js";
import { render, send } from "../rendering.js";
import type { Services } from "../services.js";
import type { Layer } from "./state.js";

const EXPOSED =
  "ETag, Retry-After, X-Cache, X-Dossier-Availability, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset, X-Vulnlake-Doubts, X-Vulnlake-Generation, X-Vulnlake-Not-Checked, X-Vulnlake-Sample";

/** The headers that every answer has, and the body that every error has. */
export function envelope({ watcher, settings, log }: Services): Layer {
  return async (ctx, next) => {
    const { res } = ctx;
    res.setHeader("Access-Control-Allow-Origin", "*");
    // Only a browser reads this. A cache may hand one any answer, hence `Vary: Origin`.
    if (ctx.req.headers.origin !== undefined) res.setHeader("Access-Control-Expose-Headers", EXPOSED);
    res.setHeader("X-Content-Type-Options", "nosniff");
    if (watcher.manifest.sample) res.setHeader("X-Vulnlake-Sample", "true");
    try {
      await next();
    } catch (error) {
      const { status, message, fields, headers } = reportedError({ log, watcher }, error, ctx.state.route);
      const reply = /^(\/osv)?\/v1\//i.test(ctx.path)
        ? { document: osvErrorBody(status, message, fields), headers }
        : { members: { error: message, ...fields }, headers };
      await send(ctx, status, render(reply, "no-store", false), settings.now());
    }
  };
}
