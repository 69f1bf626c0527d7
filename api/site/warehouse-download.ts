import { open } from "node:fs/promises";
import { writeWarehouse } from "../../features/status/warehouse-file.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { profileOf } from "../http/access.js";
import type { Endpoint } from "../http/endpoint.js";
import { ApiError } from "../http/errors.js";
import type { Services } from "../http/services.js";

/**
 * Serves the warehouse as one DuckDB file. Only one download is prepared at a time, because each takes a core and a
 * copy of the warehouse on disk.
 */
export function warehouseDownload({ settings, watcher, store }: Services): Endpoint {
  let busy = false;
  return async (ctx) => {
    if (profileOf(ctx.state.identity, settings) !== "private")
      throw new ApiError(404, "The warehouse is offered only with --limits private", { code: "NOT_FOUND" });
    if (busy) throw new ApiError(503, "Another download is being prepared", { code: "BUSY" }, { "Retry-After": "10" });
    busy = true;
    const send = (generation: Generation) =>
      store.withScratch(async (scratch) => {
        const path = scratch();
        await writeWarehouse({ generation, now: settings.now() }, path);
        // The scratch file is deleted when this function returns, but stays readable through the open handle.
        const file = await open(path);
        ctx.attachment(`vulnlake-${generation.number}.duckdb`);
        ctx.body = file.createReadStream();
        const { size } = await file.stat();
        ctx.set({ "Content-Length": String(size), "Cache-Control": "no-store" });
      });
    await watcher
      .acquire()
      .use(send)
      .finally(() => (busy = false));
  };
}
