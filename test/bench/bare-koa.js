// The yardstick for look-ups: one Koa route that sends a ready buffer of the given size.
import { Router } from "@koa/router";
import Koa from "koa";

const body = Buffer.alloc(Number(process.argv[2]), "x");
const router = new Router().get("/api/v1/cve/:id{/dossier}", (ctx) => {
  ctx.type = "application/json";
  ctx.body = body;
});
const server = new Koa().use(router.routes()).listen(0, "127.0.0.1", () => process.send(server.address().port));
process.on("disconnect", () => process.exit());
