import { osvErrorBody } from "../../wire/osv-errors.js";
import { reportError } from "../errors.js";
import { render, send } from "../rendering.js";
import type { Services } from "../services.js";
import type { Layer } from "./state.js";

const EXPOSED_HEADERS =
  "ETag, Retry-After, X-Cache, X-Dossier-Availability, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset, X-Vulnlake-Doubts, X-Vulnlake-Generation, X-Vulnlake-Not-Checked, X-Vulnlake-Sample, X-Vulnlake-Exit-Code";

/** Sets the headers that every answer has, and turns a thrown error into a JSON error body. */
export function envelope({ watcher, settings, log }: Services): Layer {
  return async (ctx, next) => {
    const { res } = ctx;
    res.setHeader("Access-Control-Allow-Origin", "*");
    // Only browsers need this header. Answers carry `Vary: Origin`, so that no cache gives a browser one without it.
    if (ctx.req.headers.origin !== undefined) res.setHeader("Access-Control-Expose-Headers", EXPOSED_HEADERS);
    res.setHeader("X-Content-Type-Options", "nosniff");
    if (watcher.manifest.sample) res.setHeader("X-Vulnlake-Sample", "true");
    try {
      await next();
    } catch (error) {
      const { status, message, fields, headers } = reportError({ log, watcher }, error, ctx.state.route);
      const isOsvApi = /^(\/osv)?\/v1\//i.test(ctx.path);
      const reply = isOsvApi
        ? { document: osvErrorBody(status, message, fields), headers }
        : { members: { error: message, ...fields }, headers };
      await send(ctx, status, render(reply, "no-store", false), settings.now());
    }
  };
}
