import { stat } from "node:fs/promises";
import { mebibytes } from "../../domain/text.js";
import { coverageOf, expectedSources } from "../../warehouse/answers/coverage.js";
import { writeWarehouse } from "../../warehouse/export.js";
import type { Run } from "../main.js";
import { noteDoubts, openView } from "../reading.js";
import { replaceFile } from "../replace-file.js";
import { say, sayJson } from "../terminal.js";

export const run: Run = async (settings, [file = ""]) => {
  const view = await openView(settings);
  await replaceFile(file, (draft) => writeWarehouse(view, draft));
  const [{ generation }, { size }] = [view.snapshot, await stat(file)];
  if (settings.format === "json") sayJson({ generation, bytes: size });
  else say(`Wrote generation ${generation} to ${file} (${mebibytes(size)}).`);
  noteDoubts(view, coverageOf(view, expectedSources(view.snapshot.manifest)));
  return 0;
};
