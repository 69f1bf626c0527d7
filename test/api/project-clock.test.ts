import { expect, test } from "vitest";
import { HOUR, iso } from "../../domain/common/time.js";
import { startApi } from "../support/api.js";
import { Lake } from "../support/lake.js";
import { bom } from "../support/packages.js";
import { addToken, WIDGET, withToken, world } from "../support/projects.js";

test("a worker whose clock is behind an upload does not make the project look clean", async () => {
  const lake = await Lake.open();
  await lake.ingest(world());
  const api = withToken(await startApi(lake), await addToken(lake, "admin"));
  await api.upload("shop", bom(WIDGET));
  await lake.followUp({ time: iso(Date.now() - HOUR), recompute: false });
  const later = withToken(await startApi(lake), await addToken(lake, "admin"));
  expect((await later.data("/projects")).totals.open).toBe(1);
});
