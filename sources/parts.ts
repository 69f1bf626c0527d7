import { type Choice, isChosen } from "../domain/ingest/choice.js";
import { UNFINISHED_MARKER } from "./http/mirror-folder.js";
import type { Source } from "./source.js";

/** Whether `--ecosystems` takes in a part. A part in brackets is no ecosystem, and may hold withdrawals from any. */
export function isPartChosen(source: Pick<Source, "partsAreEcosystems">, part: string, ecosystems: Choice): boolean {
  const isEcosystem = source.partsAreEcosystems === true && !part.startsWith("[") && part !== UNFINISHED_MARKER;
  return !isEcosystem || isChosen(ecosystems, part);
}
