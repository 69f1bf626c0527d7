import { open } from "node:fs/promises";
import { writeWarehouse } from "../../warehouse/export.js";
import type { Snapshot } from "../../warehouse/snapshot.js";
import type { Endpoint } from "../endpoint.js";
import { ApiError } from "../errors.js";
import type { Services } from "../services.js";

/** One at a time, since each takes a core and a copy of the warehouse on disk. */
export function warehouseDownload({ settings, follower, store }: Services): Endpoint {
  let busy = false;
  return async (ctx) => {
    if (settings.limits !== "private")
      throw new ApiError(404, "The warehouse is offered only with --limits private", { code: "NOT_FOUND" });
    if (busy) throw new ApiError(503, "Another download is being prepared", { code: "BUSY" }, { "Retry-After": "10" });
    busy = true;
    const send = (snapshot: Snapshot) =>
      store.withScratch(async (scratch) => {
        const [path, view] = [scratch(), { snapshot, now: settings.now() }];
        await writeWarehouse(view, path);
        // The open file outlives its name.
        const file = await open(path);
        ctx.attachment(`vulnlake-${snapshot.generation}.duckdb`);
        ctx.body = file.createReadStream();
        ctx.set({ "Content-Length": String((await file.stat()).size), "Cache-Control": "no-store" });
      });
    await follower
      .acquire()
      .use(send)
      .finally(() => (busy = false));
  };
}
