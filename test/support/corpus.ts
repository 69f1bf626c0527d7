import { existsSync } from "node:fs";
import { join } from "node:path";

/** Real upstream data, kept beside the checkout and never in it. */
export const CORPUS = join(import.meta.dirname, "../../../shared/corpus");
export const HAS_CORPUS = existsSync(join(CORPUS, "mirror"));
