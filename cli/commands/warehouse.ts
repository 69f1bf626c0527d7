import { rename, rm, stat, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { coverageOf, expectedSources } from "../../warehouse/answers/coverage.js";
import { writeWarehouse } from "../../warehouse/export.js";
import type { Run } from "../main.js";
import { noteDoubts, openView } from "../reading.js";
import { say } from "../terminal.js";

export const run: Run = async (settings, [file = ""]) => {
  const view = await openView(settings);
  // Whoever has the old file open keeps reading it.
  const draft = `${resolve(file)}.${process.pid}.draft`;
  try {
    await writeFile(draft, "").then(() => rm(draft));
    await writeWarehouse(view, draft);
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
  say(
    `Wrote generation ${view.snapshot.generation} to ${file} (${((await stat(file)).size / 2 ** 20).toFixed(1)} MiB).`,
  );
  noteDoubts(view, coverageOf(view, expectedSources(view.snapshot.manifest)));
  return 0;
};
