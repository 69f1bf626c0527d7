import { stat } from "node:fs/promises";
import { mebibytes } from "../../domain/common/text.js";
import { describeCoverage, expectedSources } from "../../features/status/coverage.js";
import { writeWarehouse } from "../../features/status/warehouse-file.js";
import { replaceFile } from "../process/replace-file.js";
import { noteDoubts, openReadContext } from "../terminal/reading.js";
import { say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

export const run: Run = async (settings, [file = ""]) => {
  const context = await openReadContext(settings);
  await replaceFile(file, (draft) => writeWarehouse(context, draft));
  const generation = context.generation.number;
  const { size } = await stat(file);
  if (settings.format === "json") sayJson({ generation, bytes: size });
  else say(`Wrote generation ${generation} to ${file} (${mebibytes(size)}).`);
  noteDoubts(context, describeCoverage(context, expectedSources(context.generation.manifest)));
  return 0;
};
