import { counted, mebibytes } from "../../domain/common/text.js";
import { openStore } from "../../features/schema.js";
import { exportStore } from "../../warehouse/transfer/export.js";
import { replaceFile } from "../process/replace-file.js";
import { sinceNumber, storeSettings } from "../settings/wiring.js";
import { progress, say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

export const run: Run = async (settings, [file = ""]) => {
  const store = await openStore(storeSettings(settings));
  const exported = await replaceFile(file, (draft) =>
    exportStore(store, draft, sinceNumber(settings) ?? 0, (done, total = 0) =>
      progress(`Wrote ${done} of ${total} files`),
    ),
  );
  const { generation, files, bytes } = exported;
  if (settings.format === "json") sayJson(exported);
  else
    say(
      `Wrote generation ${generation} to ${file}: ${counted(files, "file")}, ${mebibytes(bytes)}.`,
      `Once that is imported, the next export needs only --since ${generation}.`,
    );
  return 0;
};
